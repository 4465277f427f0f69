import math

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.contour import ContourSet
from PIL import Image

import chainrule as cr
from chainrule import nn, viz

X, Y = nn.data.moons(40, rng=0)


def outline(ax):
    contours = [item for item in ax.collections if isinstance(item, ContourSet)]
    return np.vstack([path.vertices for contour in contours for path in contour.get_paths()])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    "circle",
    [
        lambda batch: (batch**2).sum(1) - 1,
        lambda p: p[0] ** 2 + p[1] ** 2 - 1,
        lambda p: np.linalg.norm(p) - 1,
        lambda p: p[0] * 0 + np.linalg.norm(p) - 1,  # Runs on columns, and is wrong there.
        lambda a, b: math.hypot(a, b) - 1,
        lambda p: cr.Value(p[0]) ** 2 + p[1] ** 2 - 1,
        lambda p: [1.0, p[0] ** 2 + p[1] ** 2],
        lambda batch: cr.sigmoid(np.hypot(*batch.T) - 1)[..., None],
    ],
)
def test_any_way_of_writing_a_circle_draws_that_circle(circle):
    ax = viz.decision_boundary(circle, bounds=[(-2, 2), (-1.5, 3)], resolution=40)
    np.testing.assert_allclose(np.hypot(*outline(ax).T), 1, atol=0.01)


def test_scalar_and_matrix_forms_draw_the_same_boundary():
    model = nn.MLP(2, [4, 3], "tanh")
    forms = model, nn.to_matrix(model)
    np.testing.assert_allclose(*(outline(viz.decision_boundary(m, X, Y)) for m in forms))


def test_a_scalar_network_is_not_run_point_by_point():
    model, calls = nn.MLP(2, [4, 1], "tanh"), []
    viz.decision_boundary(lambda point: calls.append(1) or model(point), X, Y)
    assert len(calls) < 20


def test_each_side_has_the_colour_of_its_class():
    ax = viz.decision_boundary(lambda p: p[1], [[0, -1], [1, 1]], [-1, 1])
    picture, (below, above) = ax.images[0].get_array(), ax.collections[-2:]
    np.testing.assert_allclose(picture[0, 0, :3], below.get_facecolor()[0, :3])
    np.testing.assert_allclose(picture[-1, 0, :3], above.get_facecolor()[0, :3])


@pytest.mark.parametrize(
    ("loss", "targets", "threshold"),
    [(nn.mse, Y, 0.5), (nn.binary_cross_entropy_with_logits, Y, 0), (nn.hinge, 2 * Y - 1, 0)],
)
def test_one_output_is_cut_where_its_training_aimed(loss, targets, threshold):
    model = nn.Linear(2, 1)
    nn.fit(model, X, targets[:, None], loss, nn.Adam(model, 0.1), epochs=40, progress=False)
    assert legend(viz.decision_boundary(model, X, targets))[-1] == f"output = {threshold}"


def test_plotting_leaves_the_model_as_it_was():
    model = nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2))
    history = nn.fit(model, X, Y, epochs=2, snapshots=True, progress=False)
    before = model.state_dict()
    viz.decision_boundary(model, X, Y)
    viz.unit_responses(model, X)
    viz.animate_boundary(model, history, X, Y, most_frames=2)
    np.testing.assert_equal(model.state_dict(), before)
    assert model.training


def test_names_from_a_data_frame_stay_text():
    ax = viz.points(pd.DataFrame(X, columns=["$a^$", "b"]), np.where(Y, r"$\x$", "_b"))
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == r"\$a^\$"
    assert len(legend(ax)) == 2


def test_an_animation_ends_on_the_last_item_and_saves_as_a_gif(tmp_path):
    seen = []

    def draw(ax, item):
        seen.append(item)
        ax.set_title(str(item))

    animation = viz.animate(draw, range(101), most_frames=3, seconds=0.1)
    assert seen == [0, 50, 100]
    assert not pyplot.get_fignums()
    with Image.open(animation.save(tmp_path / "a.gif")) as gif:
        assert (gif.n_frames, gif.info["duration"]) == (3, 100)
    assert "data:image/gif;base64,R0lG" in animation._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: viz.decision_boundary(nn.Linear(2, 1)), "bounds="),
        (lambda: viz.decision_boundary(nn.Linear(3, 1), X), "takes 3 inputs"),
        (lambda: viz.decision_boundary(nn.Linear(2, 1), np.ones((5, 3))), "PCA"),
        (lambda: viz.decision_boundary(nn.Linear(2, 1), bounds=(1, 0)), "low, high"),
        (lambda: viz.points(X, Y[1:]), r"\[40, 39\]"),
        (lambda: viz.animate_boundary(nn.Linear(2, 1), nn.History(), X), "snapshots=True"),
        (lambda: viz.animate(print, []), "at least one frame"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
