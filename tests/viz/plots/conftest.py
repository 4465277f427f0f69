import pytest

from chainrule import nn


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)
