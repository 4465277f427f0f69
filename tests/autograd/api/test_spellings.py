"""Another library's spelling gets an error that gives ours."""

import inspect
import math
import re
from math import gamma

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special

import chainrule as cr
from chainrule import nn, viz
from chainrule.autograd.api import spellings


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda t: t.view(-1), "x.reshape(shape)"),
        (lambda t: t.masked_fill(t > 0, 0), "cr.where(mask, value, x)"),
        (lambda t: t.max(0).values, "x.argmax(axis)"),
        (lambda t: t.size(0), "x.shape[axis]"),
        (lambda t: t.argmax(dim=0), "Write axis="),
        (lambda t: t.acos(), "cr.arccos(x)"),
        (lambda t: t.sum(dim=0, keepdim=True), "Write axis=. Write keepdims="),
        (lambda t: t.std(dim=0), "ddof=1"),
        (lambda t: cr.split(t, 1, dim=0), "number of parts"),
        (lambda t: t.repeat(2, 1), "cr.tile(x, (2, 1))"),
        (lambda t: t.flatten(1), "x.reshape(len(x), -1)"),
        (lambda t: cr.Value(1.0)._prev, "x.inputs"),
        (lambda t: setattr(cr.Value(1.0), "_backward", print), "backward_step"),
        (np.median, "np.median would cut this Tensor out of its graph. Pick from cr.sort"),
        (np.linalg.pinv, "cr.solve"),
        (np.add.reduce, "x.sum(axis)"),
        (lambda t: np.sum(t, dtype=float), "records without those arguments"),
        (
            special.erfc,
            "scipy.special.erfc would cut this Tensor out of its graph. Write 1 - cr.erf",
        ),
        (
            lambda t: math.log2(t.sum()),
            "math.log2 would cut this Tensor out of its graph. Write cr.log2",
        ),
        (lambda t: 1 + math.atan(cr.Value(math.exp(1))), "cr.arctan(x)"),
        (lambda t: gamma(t.sum()), "math.gamma would cut"),
        (lambda t: Figure().subplots().plot(t), "plt.plot(x.data)"),
        (lambda t: Figure().subplots().plot([cr.Value(1.0)]), "[v.data for v in losses]"),
        (lambda t: cr.randn, "rng.normal"),
        (lambda t: cr.Linear, "nn.Linear"),
        (lambda t: cr.sofmax, "cr.softmax"),
        (lambda t: nn.ModuleList, "plain list"),
        (lambda t: nn.relu, "cr.relu"),
    ],
)
def test_the_error_gives_our_spelling(mistake, advice):
    with pytest.raises((TypeError, AttributeError), match=re.escape(advice)):
        mistake(cr.Tensor([[1.0, 2.0]]))


def test_every_name_that_is_advised_exists():
    text = " ".join([*spellings.METHODS.values(), *spellings.FUNCTIONS.values()])
    for package, name in re.findall(r"\b(cr|nn|np|viz)\.(\w+)\b(?!\{)", text):
        assert hasattr({"cr": cr, "nn": nn, "np": np, "viz": viz}[package], name)


@pytest.mark.parametrize("node", [cr.Value(1.0), cr.Tensor([1.0])])
def test_missing_attributes_stay_missing(node):
    assert [name for name in spellings.METHODS if hasattr(node, name) or name in dir(node)] == []
    assert inspect.getattr_static(node, "__getattr__", None) is None  # It would slow every load.


def test_a_subclass_can_use_those_names():
    class Mine(cr.Value):
        pass

    mine = Mine(1.0)
    mine.device = "abacus"
    assert mine.device == "abacus"


def test_rounding_gives_a_plain_number():
    assert (round(cr.Value(1.236), 2), round(cr.Tensor([2.6]).sum())) == (1.24, 3)


@pytest.mark.parametrize("show", [cr.explain, viz.draw])
def test_another_librarys_node_is_recognised(show):
    with pytest.raises(TypeError, match="micrograd's"):
        show(type("Value", (), {"_prev": set()})())
