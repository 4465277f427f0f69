"""Arrays are drawn as heat maps, and x·W + b as one box."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz import style
from chainrule.viz.graph.heat_maps import NOT_FINITE
from tests.viz.graph.examples import boxes, footer, labels, named


def colours(drawing, name, cue="value"):
    (box,) = (box for box in drawing.scene.boxes if box.name == name)
    (tiles,) = (row.tiles.tiles for row in box.lines if row.tiles)
    return [colour for _, colour, (kind, _) in tiles if kind == cue]


def test_only_an_exact_zero_is_white():
    x = cr.Tensor([[-2.0, -1e-300, 0.0, 1e-300, 2.0]] * 2, "x")
    drawing = viz.draw(x.relu().sum())
    row = colours(drawing, "x")[:5]
    assert row[::2] == [style.NEGATIVE, style.PAPER, style.POSITIVE] and len(set(row)) == 5
    assert colours(drawing, "x", "gradient")[:5] == [style.PAPER] * 3 + [style.POSITIVE] * 2
    assert "exactly 0" in footer(drawing) and "nan or inf" not in footer(drawing)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 7.0])
@pytest.mark.parametrize("shape", [(100_000,), (301, 299), (7, 11, 13, 17)])
def test_one_odd_entry_of_a_large_array_shows(shape, odd):
    array = np.zeros(shape)
    array.flat[array.size // 2 + 3] = odd
    with np.errstate(all="ignore"):
        drawing = viz.draw(cr.Tensor(array, "x").sum())
    found = colours(drawing, "x")
    assert len(found) <= 48 and len(drawing.svg) < 20_000
    assert [x for x in found if x != style.PAPER] == [style.POSITIVE if odd == 7 else NOT_FINITE]
    assert ("nan or inf" in footer(drawing)) == (odd != 7)


def test_a_value_and_its_gradient_show_the_same_entries():
    x = cr.Tensor(np.random.default_rng(0).normal(size=(40, 50)), "x")
    drawing = viz.draw((x.relu() * np.arange(1.0, 51)).sum())
    pairs = zip(colours(drawing, "x"), colours(drawing, "x", "gradient"), strict=True)
    assert all((value[1:3] > value[5:]) == (slope == style.PAPER) for value, slope in pairs)


def test_data_stands_once_and_under_its_own_name():
    rng = np.random.default_rng(0)
    x, rows, table = rng.normal(size=(8, 5)), rng.integers(0, 9, 8), cr.Tensor(np.ones((9, 5)))
    with cr.watch():
        picked = table[rows]
        loss = nn.cross_entropy((picked + x) * x, [0] * 8)
    drawing = viz.draw(loss)
    assert [box.name for box in drawing.scene.boxes if not box.nodes] == ["x", "targets"]
    assert boxes(drawing)["picked"].startswith("picked = table[rows]")


def test_a_worksheet_has_no_colours_that_give_answers_away():
    drawing = viz.draw(cr.Tensor(np.ones((5, 5))).sum(), blanks="gradient")
    assert not any(row.tiles for box in drawing.scene.boxes for row in box.lines)


def layer(bias_shape=(5,)):
    x, W = cr.Tensor(np.ones((4, 2)), "x"), cr.Tensor(np.ones((2, 5)), "W")
    return x @ W, cr.Tensor(np.ones(bias_shape), "b")


def test_a_product_and_its_bias_are_one_box():
    product, b = layer()
    loss = named(product + b, "z").tanh().sum()
    drawing = viz.draw(loss)
    assert boxes(drawing)["z"].startswith("z = x·W + b 4×5") and len(boxes(drawing)) == 6
    assert {"∇W = xᵀ·∇z", "∇x = ∇z·Wᵀ", "∇b = sum(∇z, axis=0)"} < set(labels(drawing))
    assert "z = x·W + b from shapes 4×2, 2×5, 5" in viz.step_through(loss).steps[1].text
    assert len(boxes(viz.draw(loss, level="operations"))) == 7
    assert len(viz.draw(loss, style="circuit").scene.boxes) == 7


def test_a_product_keeps_its_box_if_its_gradient_is_not_the_sums():
    def has_own_box(product, out, **options):
        found = viz.draw(out, **options).scene.boxes
        return any(box.nodes and box.nodes[0] is product for box in found)

    product, b = layer((3, 4, 5))
    assert has_own_box(product, (product + b).sum())
    product, b = layer()
    assert has_own_box(product, ((product + b) * product).sum())
    assert has_own_box(product, (named(product, "p") + b).sum())
    product, b = layer()
    loss = (product + b).sum()
    loss.grad = 1.0
    loss.backward_step()
    assert has_own_box(product, loss, gradients="stored")
