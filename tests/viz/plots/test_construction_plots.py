import math
import random

import numpy as np
import pytest

from chainrule import nn, viz
from chainrule.nn import approximation, logic


def wave(x):
    return math.sin(2 * math.pi * x)


def cells(ax):
    """The centre of each cell of a Karnaugh map, by the row number written in it."""
    numbers = (text for text in ax.texts if text.get_gid() == "row")
    return {int(text.get_text()): np.add(text.get_position(), (0, -0.22)) for text in numbers}


@pytest.mark.parametrize("n", range(2, 7))
@pytest.mark.parametrize("seed", range(3))
def test_each_group_encloses_exactly_the_cells_of_its_term(n, seed):
    table = logic.truth_table(random.Random(seed).choices("0111x", k=2**n))
    ax = viz.karnaugh_map(table)
    centres = cells(ax)
    assert sorted(centres) == list(range(2**n))
    for term in table.terms(minimise=True):
        outlines = [patch.get_bbox() for patch in ax.patches if patch.get_gid() == term]
        enclosed = {row for row, at in centres.items() if any(o.contains(*at) for o in outlines)}
        fixed = [(i, bit) for i, bit in enumerate(term) if bit != "-"]
        assert enclosed == {r for r in centres if all(f"{r:0{n}b}"[i] == bit for i, bit in fixed)}


def test_a_map_is_a_torus():
    ax = viz.karnaugh_map(minterms=[0, 2, 8, 10], inputs="WXYZ")
    at = {(int(x), int(y)): row for row, (x, y) in cells(ax).items()}
    for (x, y), row in at.items():
        assert (row ^ at[(x + 1) % 4, y]).bit_count() == (row ^ at[x, (y + 1) % 4]).bit_count() == 1
    assert [patch.get_gid() for patch in ax.patches].count("-0-0") == 4
    assert [text.get_text() for text in ax.get_legend().texts] == ["¬X·¬Z"]


def test_maps_of_constants_without_groups_and_with_odd_names():
    assert viz.karnaugh_map("0000").get_legend() is None
    assert viz.karnaugh_map("0110", groups=False).get_legend() is None
    ax = viz.karnaugh_map("0001", inputs=[r"$\bad", "_b$"])
    ax.figure.draw_without_rendering()
    assert len(ax.get_legend().texts) == 1


def test_parity_sizes_are_counted_and_missing_ones_are_named():
    tree, counting = viz.parity_sizes(8).lines
    assert tree.get_xydata().tolist() == [[2, 129], [4, 21], [6, 21]]
    assert counting.get_xydata().tolist() == [[2, 9]]
    ax = viz.parity_sizes(40, "weights")
    assert ax.get_legend().texts[-1].get_text() == "too large to build in 2, 4 layers"


def test_a_shape_is_shaded_where_it_fires_and_shows_its_sums():
    ax = viz.shape(logic.polygon([(0, 0), (2, 0), (2, 1), (0, 1)]), [(-1, 3), (-1, 3)], sums=True)
    assert sorted(text.get_text() for text in ax.texts) == [*"2222", *"3333", "4"]
    image = np.asarray(ax.images[0].get_array())
    assert image.mean() == pytest.approx(2 / 16)
    assert image[len(image) // 2 :].max() == 0
    assert viz.shape(
        logic.union([(0, 0), (1, 0), (0, 1)], [(9, 0), (10, 0), (9, 5)])
    ).get_xlim() == (-2, 12)


def test_pieces_and_their_sum():
    pieces, total = viz.approximation(approximation.pulses(wave, (0, 1), 10), wave).axes
    assert (pieces.get_title(), total.get_title()) == ("10 pieces", "Their sum: worst error 0.309")
    heights = [np.nanmax(np.abs(line.get_ydata())) for line in pieces.lines[:10]]
    assert heights == pytest.approx([abs(wave((i + 0.5) / 10)) for i in range(10)])
    pieces, _ = viz.approximation(approximation.relus(math.exp, (0, 1), 100)).axes
    assert pieces.get_title() == "60 of 100 pieces and a constant"


def test_two_inputs_are_drawn_the_right_way_round():
    model = approximation.boxes(lambda x, y: x, [(0, 4), (0, 1)], 4)
    for ax in viz.approximation(model, lambda x, y: x).axes[:2]:
        image = np.asarray(ax.images[0].get_array())
        assert (image == image[0]).all() and image[0, -1] > 3
    cross, box = viz.approximation(approximation.box([(0, 1), (0, 1)])).axes[:2]
    assert [np.unique(ax.images[0].get_array()).tolist() for ax in (cross, box)] == [
        [0, 1, 2],
        [0, 1],
    ]


def test_error_against_units():
    pulses, relus = viz.approximation_error(wave, (0, 1), [100, 10]).lines
    np.testing.assert_allclose(pulses.get_xydata(), [[20, 0.309], [200, 0.0314]], rtol=1e-3)
    assert relus.get_xdata().tolist() == [10, 100]
    assert viz.approximation_error(lambda x: 0, (0, 1), [1, 2]).get_yscale() == "linear"


def test_networks_of_every_kind_against_one_function():
    line = nn.Neuron.from_weights([1], 0, None)
    layer = nn.Linear(1, 1)
    layer.weight.data, layer.bias.data = [[2]], [0]
    models = {"a": line, "b": layer, "c": approximation.relus(lambda x: x * x, (0, 1), 5)}
    labels = [
        text.get_text() for text in viz.fits(models, lambda x: x * x, (0, 1)).get_legend().texts
    ]
    assert labels == ["a: worst error 0.25", "b: worst error 1", "c: worst error 0.01", "f"]


def test_the_perceptrons_boundary_moves():
    history = nn.Perceptron(2).fit([(2, 1), (1, 3), (-9, 9), (9, -9)], [1, -1, -1, 1], lr=0.5)
    ax = viz.perceptron_update(history, 3)
    assert ax.get_title() == "Update 3 of 5, epoch 2\nw = [1.5, −0.5], b = 0.5"
    now, before = (c.get_paths()[0].vertices for c in ax.collections if hasattr(c, "levels"))
    np.testing.assert_allclose(now @ [1.5, -0.5] + 0.5, 0, atol=1e-9)
    np.testing.assert_allclose(before @ [0.5, -1], 0, atol=1e-9)
    assert "converged" in viz.perceptron_updates(history).axes[-1].get_title()
    frames = viz.animate_perceptron(history).frames
    assert len({frame.tobytes() for frame in frames}) == 5


def test_a_perceptron_that_gave_up_or_had_nothing_to_learn():
    xor = nn.Perceptron(2).fit([(0, 0), (0, 1), (1, 0), (1, 1)], [0, 1, 1, 0])
    assert "gave up" in viz.perceptron_update(xor).get_title()
    idle = nn.Perceptron.from_weights([1, 0]).fit([(1, 0), (-1, 1)], [1, -1])
    assert viz.perceptron_updates(idle).axes[0].get_title().startswith("Start: converged")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: viz.karnaugh_map("01"), "2 to 6"),
        (lambda: viz.karnaugh_map([0] * 128), "2 to 6"),
        (lambda: viz.parity_sizes(8, "depth"), "measure"),
        (lambda: viz.shape(logic.half_plane([1, 1], 0)), "no bounds"),
        (lambda: viz.shape(nn.MLP(2, [1])), "expected a Circuit"),
        (lambda: viz.approximation(approximation.box([(0, 1)] * 3)), "1 or 2 inputs"),
        (lambda: viz.animate_perceptron(nn.Perceptron(2)), "Perceptron.fit"),
        (lambda: viz.perceptron_update(nn.Perceptron(1).fit([1], [1])), "2 inputs"),
        (lambda: viz.perceptron_update(nn.Perceptron(2).fit([(1, 1)], [1]), 2), "no update 2"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt()
