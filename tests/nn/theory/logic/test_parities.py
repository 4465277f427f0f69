import itertools
import math

import numpy as np
import pytest

from chainrule.nn import logic


def check(model):
    rows = np.array(list(itertools.product((0, 1), repeat=model.nin)))
    assert model(rows).tolist() == (rows.sum(axis=1) % 2).tolist()


@pytest.mark.parametrize("n", range(1, 10))
def test_each_style_on_every_row_and_its_size(n):
    dnf, tree, counting = (logic.parity(n, style=s) for s in ("dnf", "tree", "counting"))
    for model in (dnf, tree, counting):
        check(model)
    assert (dnf.hidden_units, dnf.depth) == (2 ** (n - 1), 2)
    assert (counting.hidden_units, counting.depth, counting.weights) == (n, 2, n * n + n)
    if n > 1:
        assert (tree.units, tree.depth) == (3 * (n - 1), 2 * math.ceil(math.log2(n)))


@pytest.mark.parametrize("n", range(2, 11))
def test_a_limit_on_layers_gives_a_tree_and_then_a_dnf(n):
    for limit in range(2, 10):
        model = logic.parity(n, max_layers=limit)
        check(model)
        assert model.depth == min(limit - limit % 2, 2 * math.ceil(math.log2(n)))
        left = math.ceil(n / 2 ** (model.depth // 2 - 1))
        assert model.units == 3 * (n - left) + 2 ** (left - 1) + 1


def test_a_tree_handles_what_a_table_cannot():
    rows = np.random.default_rng(0).integers(0, 2, (50, 1000))
    assert logic.parity(1000)(rows).tolist() == (rows.sum(axis=1) % 2).tolist()
    sizes = {layers: model and model.units for layers, model in logic.parity_by_depth(40).items()}
    assert sizes == {2: None, 4: None, 6: 603, 8: 122, 10: 116, 12: 117}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((40, "dnf"), "549,755,813,888 hidden units"),
        ((10**12, "dnf"), r"2\^999999999999"),
        ((64, "tree", 4), r"2\^31"),
        ((10**9, "tree"), "5,999,999,994 weights"),
        ((10**5, "counting"), "10,000,100,000 weights"),
        ((4, "tree", 1), "max_layers"),
        ((4, "chain"), "'dnf', 'tree', 'counting'"),
        ((2.5,), "whole number"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        logic.parity(*arguments)
