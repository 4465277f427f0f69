"""A loop is its first and last steps around a fold, with its gradient over time."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from tests.viz.graph.examples import boxes, labels


def steps(drawing):
    return [box.name for box in drawing.scene.boxes if box.folded and box.place == "flow"]


def placed(drawing, place):
    return [box for box in drawing.scene.boxes if box.place == place]


def bars(drawing):
    (chart,) = placed(drawing, "below")
    return [rectangle[3] for rectangle, _, _ in chart.lines[0].tiles.tiles]


def halving(count=25, factor=0.5):
    """Each step back multiplies the gradient by `factor`, and the last has a norm of 2."""
    W = cr.Tensor(factor * np.eye(2), "W")
    h = np.ones((2, 2))
    for _ in range(count):
        h = h @ W + 1.0
    return h.sum()


@pytest.mark.parametrize("run", [halving, cr.watch(halving)])
def test_an_inline_loop_is_found_with_or_without_watch(run):
    drawing = viz.draw(run())
    assert steps(drawing) == ["step 1", "step 2", "step × 21", "step 24", "step 25"]
    found = boxes(drawing)
    assert found["step × 21"].endswith("∇ × 0.5 per step back")
    assert found["step 1"].endswith(f"‖ {2 * 0.5**24:.3g}".replace("e-0", "e−"))
    (band,) = placed(drawing, "above")
    assert found[band.name].startswith("W 2×2") and "shared by all 25 steps" in found[band.name]
    assert len(bars(drawing)) == 25
    assert np.diff(bars(drawing)) == pytest.approx([np.diff(bars(drawing))[0]] * 24)
    assert bars(drawing)[0] < bars(drawing)[-1]


def test_a_short_loop_and_the_level_of_operations_are_drawn_whole():
    assert not steps(viz.draw(halving(4)))
    assert not steps(viz.draw(halving(10), level="operations"))


def test_a_growing_gradient_and_a_very_long_loop():
    drawing = viz.draw(halving(1000, 1.01))
    assert boxes(drawing)["step × 996"].endswith("∇ × 1.01 per step back")
    assert len(bars(drawing)) == 100 and bars(drawing)[0] > bars(drawing)[-1]


@pytest.mark.parametrize("factor", [0.0, 1e-200, 1e200, float("nan")])
def test_gradients_that_vanish_or_overflow_still_draw(factor):
    with np.errstate(all="ignore"):
        drawing = viz.draw(halving(12, factor))
    assert "step × 8" in steps(drawing) and "per step" not in drawing.svg
    assert all(0 < height <= 60 for height in bars(drawing))


def test_a_loss_at_every_step_is_not_part_of_the_state():
    nn.seed(0)
    recurrent, readout, states = nn.Linear(3, 3), nn.Linear(3, 2), []

    def cell(h):
        states.append(recurrent(h).tanh())
        return states[-1]

    with cr.watch():
        h, loss = np.ones((4, 3)), 0
        for _ in range(9):
            h = cell(h)
            loss = loss + nn.cross_entropy(readout(h), [0, 1, 1, 0])
    drawing = viz.draw(loss)
    loss.backward()
    for number in (1, 2, 8, 9):
        size = np.linalg.norm(states[number - 1].grad)
        assert boxes(drawing)[f"cell {number}"].endswith(f"‖ {size:.3g}")
    largest = max(np.linalg.norm(state.grad) for state in states[2:7])
    assert boxes(drawing)["cell × 5"].endswith(f"up to {largest:.3g}")  # No factor would be true.
    assert [box.name for box in placed(drawing, "above")] == ["recurrent, readout"]
    assert sum(" 4×3 ‖∇‖" in label for label in labels(drawing)) == 4


def test_steps_that_differ_are_still_one_loop():
    W = cr.Tensor(0.5 * np.eye(2))

    def advance(h):
        return h @ W

    with cr.watch():
        h, loss = np.ones(2), 0
        for t in range(20):
            h = advance(h)
            loss = loss + h.sum() if t in (3, 4, 9, 11, 12, 19) else loss
    drawing = viz.draw(loss)
    assert "advance × 16" in steps(drawing) and len(bars(drawing)) == 20


def test_a_first_step_with_no_state_counts():
    w, u = cr.Value(0.5, "w"), cr.Value(0.3, "u")
    h = (u * 2).tanh()
    for x in range(11):
        h = (u * x + w * h).tanh()
    assert steps(viz.draw(h**2))[-1] == "step 12"


def test_a_step_of_several_units_is_one_step():
    layer = nn.Layer(4, 3, activation="tanh")
    state = [0.0] * 3
    for x in range(8):
        state = [neuron([*state, x / 8]) for neuron in layer.neurons]
    assert "step 8" in steps(viz.draw(sum(state)))


def test_opening_a_cell_opens_the_last_step():
    W = cr.Tensor(np.eye(2))

    def cell(h):
        z = h @ W
        return z.tanh()

    with cr.watch():
        h = np.ones(2)
        for _ in range(10):
            h = cell(h)
    drawing = viz.draw(h.sum(), open="cell")
    assert steps(drawing)[-1] == "cell 9" and "z₁₀" in boxes(drawing)


def test_stored_gradients():
    loss = halving()
    assert not placed(viz.draw(loss, gradients="stored"), "below")
    loss.backward()
    stored, computed = boxes(viz.draw(loss, gradients="stored")), boxes(viz.draw(loss))
    assert stored == computed
    loss.backward()
    assert "left over" in boxes(viz.draw(loss, gradients="stored"))["W"]


def test_the_forward_pass_alone_has_no_chart():
    assert "∇" not in viz.draw(halving(), backward=False).svg
