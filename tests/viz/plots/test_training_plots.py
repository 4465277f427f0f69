import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn, viz

X, Y = nn.data.moons(40, rng=0)


def network():
    return nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 3), nn.ReLU(), nn.Linear(3, 2))


def curve(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_xydata().T


def test_each_slope_is_that_of_the_curve_beside_it():
    values, slopes = viz.activation_functions("sigmoid", nn.ELU(), {"cube": lambda z: z**3}).axes
    for label in "sigmoid", "cube", str(nn.ELU()):
        z, value = curve(values, label)
        assert_allclose(curve(slopes, label)[1][1:-1], np.gradient(value, z)[1:-1], atol=3e-3)


def test_gradient_flow_plots_the_norms_that_backward_finds():
    model = network()
    nn.cross_entropy(model(X), Y).backward()
    ax = viz.gradient_flow({"a": nn.cross_entropy(model(X), Y)}, "weight_gradient_norm")
    assert_allclose(curve(ax, "a")[1], [np.linalg.norm(layer.weight.grad) for layer in model[::2]])


def test_a_gradient_of_zero_is_shown_and_not_dropped():
    ax = viz.gradient_flow(nn.cross_entropy(nn.init.zeros(network())(X), Y))
    assert curve(ax, "exactly 0")[0].tolist() == [1, 2]


def test_histograms_count_each_hidden_activation():
    model = network()
    figure = viz.layer_histograms(nn.cross_entropy(model(X), Y))
    counts, edges, _ = figure.axes[0].patches[0].get_data()
    assert len(figure.axes) == 4
    assert_allclose(counts, np.histogram(model[:2](X).data, edges)[0])


@pytest.mark.parametrize("std", [0, 1e-100, 1e200])
def test_layer_plots_cope_with_a_ruined_network(std):
    model = network()
    for parameter in model.parameters():
        parameter.data *= std
    loss = nn.mse(model(X), X)
    for figure in viz.layer_histograms(loss), viz.gradient_flow(loss).figure:
        figure.canvas.draw()
        assert all(np.isfinite(ax.get_xlim()).all() for ax in figure.axes)


@pytest.mark.parametrize("form", [lambda m: m, nn.to_matrix, lambda m: m.freeze()])
def test_unit_responses_are_the_units_outputs(form):
    model = nn.MLP(2, [3, 1], "tanh")
    expected = [neuron([2, -1]).data for neuron in model.layers[0].neurons]
    figure = viz.unit_responses(form(model), bounds=[(0, 2), (-1, 1)])
    assert_allclose([ax.images[0].get_array()[0, -1] for ax in figure.axes[:3]], expected)


def test_unit_responses_to_one_input_are_curves():
    model = nn.Sequential(nn.Linear(1, 2), nn.ReLU(), nn.Linear(2, 1))
    x, response = viz.unit_responses(model, bounds=(-3, 3)).axes[1].lines[0].get_xydata().T
    assert_allclose(response, model[:2](x[:, None]).data[:, 1])


@pytest.mark.parametrize("model", [network, lambda: nn.MLP(2, [2, 2, 2], "tanh")])
def test_training_plots_show_the_history(model):
    history = nn.fit(model(), X, Y, epochs=3, validation=(X, Y), statistics=True, progress=False)
    loss, accuracy = viz.training_curves(history).axes
    assert_allclose(loss.lines[0].get_ydata(), history.loss)
    assert_allclose(accuracy.lines[1].get_ydata(), history.validation_accuracy)
    assert [len(line.get_xdata()) for line in viz.update_ratios(history).lines[:-1]] == [3, 3, 3]
    assert len(viz.gradient_flow(history.statistics).lines) == 3


def test_losses_from_ones_own_loop_plot_too():
    (ax,) = viz.training_curves({"$a^$": [cr.Value(3), cr.Tensor(0.01), np.nan]}).axes
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_ydata(), [3, 0.01, np.nan])
    assert (ax.get_xlabel(), ax.get_yscale()) == ("step", "log")


def test_descent_rides_the_curve_and_a_runaway_does_not_hide_the_rest():
    paths = {"slow": 0.8 ** np.arange(40), "runaway": (-3.0) ** np.arange(600)}
    ax = viz.descent(lambda x: (x * x).relu(), paths)
    ax.figure.canvas.draw()
    x, height = curve(ax, "slow")
    assert_allclose(height, x**2)
    assert np.ptp(ax.get_xlim()) < 30


@pytest.mark.parametrize("bowl", [lambda p: (p**2).sum(), lambda a, b: (a * a + b * b).sqrt()])
def test_descent_in_two_dimensions_draws_level_sets(bowl):
    ax = viz.descent(bowl, [[1, 1], [0, 0]], bounds=(-2, 2))
    assert np.ptp(np.hypot(*ax.collections[0].get_paths()[4].vertices.T)) < 0.01


def test_finite_differences_have_their_textbook_errors():
    steps = np.array([1e-2, 1e-3])
    forward, central = viz.finite_difference_error(cr.exp, 0.0, steps=steps).lines
    assert_allclose(forward.get_ydata(), steps / 2, rtol=0.01)
    assert_allclose(central.get_ydata(), steps**2 / 6, rtol=0.01)
    single = viz.finite_difference_error(lambda x: cr.exp(x).sum(), np.float32([0.3, 1])).lines[1]
    assert 1e-8 < np.nanmin(single.get_ydata()) < 1e-3


def test_the_last_panel_of_preprocessing_is_white():
    cloud = viz.preprocessing(X).axes[-1].collections[0].get_offsets()
    assert_allclose(np.cov(cloud.T, bias=True), np.eye(2), atol=1e-12)


def test_images_go_in_rows_and_share_a_scale():
    batch = np.arange(48.0).reshape(3, 1, 4, 4)
    figure = viz.images({"a": batch, "b": batch[:2] / 2}, ["x", "y", "z"])
    assert [ax.get_title() for ax in figure.axes] == ["x", "y", "z", "", ""]
    assert_allclose(figure.axes[4].images[0].get_array(), batch[1, 0] / 2 / 47)
    assert viz.images(np.ones((1, 3, 5, 5))).axes[0].images[0].get_array().shape == (5, 5, 3)


def test_weight_sizes_are_sorted():
    model = nn.Neuron.from_weights([1, -3], 2)
    assert viz.weight_sizes(model).lines[0].get_ydata().tolist() == [3, 2, 1]


def test_given_axes_are_used_and_no_figure_is_added():
    figure, axes = pyplot.subplots(1, 2)
    assert viz.activation_functions(axes=axes) is figure
    assert viz.points(X, ax=axes[0]) is axes[0]
    assert len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: viz.activation_functions("rellu"), "unknown activation"),
        (lambda: viz.activation_functions(axes=pyplot.gca()), "needs 2 axes"),
        (lambda: viz.gradient_flow(cr.Value(1) * 2), "no layers"),
        (lambda: viz.gradient_flow(cr.Value(1), "size"), "activation_std"),
        (lambda: viz.update_ratios(nn.History()), "statistics=True"),
        (lambda: viz.unit_responses(network(), X, layer=0), "layers 1 to 3"),
        (lambda: viz.descent(sum, np.ones((4, 3))), "pairs"),
        (lambda: viz.images(np.ones((2, 5, 5)), [1]), "each of 2"),
        (lambda: viz.images(np.ones((2, 64)), [1, 2]), "reshape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_slopes_are_plotted_for_functions_that_hold_weights():
    _, slopes = viz.activation_functions(nn.PReLU()).axes
    assert slopes.lines[0].get_ydata()[[0, -1]].tolist() == [0.25, 1]
    w = cr.Value(2.0)
    central = viz.finite_difference_error(lambda x: w * x.sin(), 1.0).lines[1].get_ydata()
    assert np.nanmin(central) < 1e-9
