import pytest
from matplotlib import pyplot

from chainrule import nn


@pytest.fixture(autouse=True)
def seeded_and_closed():
    nn.seed(0)
    yield
    pyplot.close("all")
