import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from tests.compiler.agreement import assert_agrees
from tests.nn.examples import LOSSES


def values(array):
    return np.vectorize(cr.Value, [object])(array).tolist()


def gradient(nodes):
    return np.vectorize(lambda v: v.grad)(nodes) if isinstance(nodes, list) else nodes.grad


both_kinds = pytest.mark.parametrize("nodes_of", [cr.Tensor, values])


@pytest.mark.parametrize(("name", "prediction", "target", "keywords"), LOSSES)
def test_gradients(name, prediction, target, keywords):
    cr.gradcheck(lambda p: getattr(nn, name)(p, target, **keywords), prediction)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize(("name", "prediction", "target", "keywords"), LOSSES)
def test_values_tensors_and_arrays_agree(name, prediction, target, keywords, reduction):
    loss, tensor, scalars = getattr(nn, name), cr.Tensor(prediction), values(prediction)
    whole, scalar = (loss(x, target.tolist(), reduction, **keywords) for x in (tensor, scalars))
    whole.backward()
    scalar.backward()
    assert all(type(node) is cr.Value for node in cr.explain(scalar).nodes)
    assert_allclose(gradient(scalars), tensor.grad, atol=1e-15)
    separate = cr.Tensor(loss(scalars, target, "none", **keywords))
    assert separate.shape == loss(tensor, target, "none", **keywords).shape
    others = [
        scalar.data,
        loss(prediction, target, reduction, **keywords),
        getattr(separate, reduction)().item(),
    ]
    assert_allclose(others, whole.item())
    assert loss(tensor.astype("float32"), target, reduction, **keywords).dtype == np.float32


def test_by_hand():
    assert nn.mse([1, 4], [0, 1]) == 5
    assert nn.half_squared_error([1, 4], [0, 1], "sum") == 5
    assert nn.l1_loss([1, -4], [0, 1]) == 3
    assert nn.hinge([2, 0.5, 1], [1, 1, -1], "none").tolist() == [0, 0.5, 2]
    assert nn.mse(cr.Value(3.0), 1).data == nn.mse(map(cr.Value, [3.0]), [1]).data == 4


@both_kinds
@pytest.mark.parametrize("gap", [-900, -40, -1, 10, 25, 35, 37, 40, 300, 700])
def test_the_tails_keep_their_digits(nodes_of, gap):
    with mpmath.workdps(400):
        exact, slope = float(mpmath.log(1 + mpmath.exp(-gap))), float(1 / (1 + mpmath.exp(gap)))
    logits, logit = nodes_of([gap + 3.0, 3.0]), nodes_of([float(gap)])
    for loss in nn.cross_entropy(logits, 0), nn.binary_cross_entropy_with_logits(logit, [1]):
        loss.backward()
        assert_allclose(loss.item(), exact, 1e-13)
    assert_allclose([*gradient(logits), *gradient(logit)], [-slope, slope, -slope], 1e-13)


@both_kinds
def test_a_masked_class_and_a_sure_prediction_cost_nothing(nodes_of):
    logits, sure = nodes_of([0.0, 0.0, -np.inf]), nodes_of([0.0, 1.0])
    loss = nn.cross_entropy(logits, 0) + nn.binary_cross_entropy(sure, [0, 1], "sum")
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2))
    assert [*gradient(logits), *gradient(sure)] == [-0.5, 0.5, 0, 1, -1]
    assert nn.binary_cross_entropy(sure, [1, 1]).item() == np.inf


def test_a_target_can_learn_too():
    cr.gradcheck(nn.cross_entropy, np.array([[1.0, -1.0]]), np.array([[0.3, 0.7]]))
    cr.gradcheck(lambda a, b, t: nn.cross_entropy([a, b], [t, 1 - t]), 1.0, -1.0, 0.3)


def test_the_scalar_formula_is_the_textbooks():
    loss = nn.cross_entropy([cr.Value(1.0, "a"), cr.Value(2.0, "b")], 1)
    assert cr.explain(loss).edges[1].formula.endswith("softmax([a, b])[1] − 1")


@both_kinds
@pytest.mark.parametrize(
    ("loss", "prediction", "target", "message"),
    [
        (nn.mse, [[1.0], [2.0], [3.0]], [1, 2, 3], r"\(3, 1\).*\(3,\)"),
        (nn.l1_loss, [1.0, 2.0], 1, r"\(2,\).*\(\)"),
        (nn.hinge, [1.0, 2.0], [0, 1], "got 0.0; use 2"),
        (nn.binary_cross_entropy, [0.5, 1.5], [0, 1], "got 1.5.*logits"),
        (nn.binary_cross_entropy, [0.5, 0.5], [-1, 1], "got -1"),
        (nn.binary_cross_entropy_with_logits, [0.5], [np.nan], "got nan"),
        (nn.cross_entropy, [[1.0, 2.0]], [2], "0 to 1; got 2"),
        (nn.cross_entropy, [[1.0, 2.0]], [-1], "got -1"),
        (nn.cross_entropy, [[1.0, 2.0]], [0.5], "got 0.5"),
        (nn.cross_entropy, [[1.0, 2.0]], [[1]], r"got \(1, 1\)"),
        (nn.cross_entropy, [[1.0, 2.0]], [[2, -1]], "probabilities"),
        (nn.cross_entropy, [[1.0], [2.0]], [0, 0], "binary_cross_entropy_with_logits"),
        (nn.cross_entropy, [1.0, 2.0, 3.0], [0, 1, 1], "add up to 1"),
        (nn.cross_entropy, [[1.0, 2.0]], [[0, 0]], "add up to 1"),
        (lambda p, t: nn.mse(p, t, "avg"), [1.0], [1], "reduction"),
        (lambda p, t: nn.cross_entropy(p, t, label_smoothing=2), [1.0, 2.0], 1, "label_smoothing"),
    ],
)
def test_bad_input_is_refused(nodes_of, loss, prediction, target, message):
    with pytest.raises(ValueError, match=message):
        loss(nodes_of(prediction), target)


def test_no_examples_and_ragged_rows_are_refused():
    with pytest.raises(ValueError, match="no examples"):
        nn.mse([], [])
    with pytest.raises(ValueError, match="ragged"):
        nn.mse([values([1.0]), values([1.0, 2.0])], [1, 2])


def test_penalties_count_each_parameter_once():
    a, b = cr.Value(-3.0), cr.Tensor([1.0, 0.0, -2.0])
    assert (nn.l1_penalty([a, b, a]).item(), nn.l2_penalty(b, 2).item()) == (6, 10)
    nn.elastic_net(iter([a, b]), l1=0.5, l2=0.25).backward()
    assert (a.grad, b.grad.tolist()) == (-2, [1, 0, -1.5])
    assert type(nn.elastic_net(nn.MLP(1, [2]), 1, 1)) is cr.Value


def test_many_examples_of_few_classes():
    logits, classes = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) % 2
    loss, slopes = cr.value_and_grad(nn.cross_entropy)(logits, classes)
    p = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert loss == pytest.approx(-np.log(p[range(20), classes]).mean())
    assert_allclose(slopes, (p - np.eye(2)[classes]) / 20)


@pytest.mark.parametrize("as_values", [False, True])
def test_gradients_reach_tracked_targets_and_label_smoothing(as_values):
    logits, target = np.array([1.0, -0.5, 2.0]), np.array([0.2, 0.3, 0.5])
    surprise = np.log(np.exp(logits).sum()) - logits
    nodes, smoothing = [cr.Value(t) for t in target], cr.Value(0.3)
    scores = [cr.Value(z) for z in logits] if as_values else cr.Tensor(logits)
    nn.cross_entropy(scores, nodes, label_smoothing=smoothing).backward()
    np.testing.assert_allclose([node.grad for node in nodes], 0.7 * surprise)
    assert smoothing.grad == pytest.approx((1 / 3 - target) @ surprise)


@pytest.mark.parametrize("tracked", [cr.Tensor, lambda x: [cr.Tensor(row) for row in x]])
def test_augmentation_refuses_to_cut_a_graph(tracked):
    images, amounts = np.ones((2, 5, 5)), np.ones((2, 2))
    for call in (
        lambda: nn.data.mixup(tracked(images), amounts),
        lambda: nn.data.mixup(images, tracked(amounts)),
        lambda: nn.data.flip(tracked(images)),
        lambda: nn.data.rotate(images, cr.Value(10.0)),
        lambda: nn.data.shift(images, 1, fill=cr.Value(0.5)),
    ):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("padding", [np.nan, -np.inf, np.inf])
@pytest.mark.parametrize("options", [{}, {"weight": [1, 2, 3], "label_smoothing": 0.1}])
def test_the_logits_of_an_ignored_example_do_not_matter(padding, options):
    alone, padded = cr.Tensor([[1.0, 2.0, 0.5]]), cr.Tensor([[1.0, 2.0, 0.5], [padding] * 3])
    values = [list(map(cr.Value, row)) for row in padded.data]
    expected = nn.cross_entropy(alone, [2], **options)
    expected.backward()
    for logits in padded, values:
        loss = nn.cross_entropy(logits, [2, 0], ignore_index=0, **options)
        loss.backward()
        assert loss.item() == pytest.approx(expected.item())
    for gradient in padded.grad, [[v.grad for v in row] for row in values]:
        np.testing.assert_allclose(gradient, [alone.grad[0], [0, 0, 0]])


def test_the_mean_of_only_ignored_examples_is_nan_and_moves_nothing():
    logits = cr.Tensor(np.ones((2, 3)))
    loss = nn.cross_entropy(logits, [-100, -100])
    loss.backward()
    assert np.isnan(loss.item()) and not logits.grad.any()


@pytest.mark.parametrize("in_values", [False, True])
@pytest.mark.parametrize(
    "options", [{}, {"ignore_index": 1}, {"weight": [1, 2, 0], "label_smoothing": 0.1}]
)
def test_a_compiled_step_ignores_examples_that_its_first_batch_did_not_have(options, in_values):
    numbers, ignored = (
        np.random.default_rng(0).normal(size=(3, 3)),
        options.get("ignore_index", -100),
    )
    logits = [list(map(cr.Value, row)) for row in numbers] if in_values else cr.Tensor(numbers)
    parameters = [v for row in logits for v in row] if in_values else [logits]
    batches = [(np.array(y),) for y in ([0, 2, 2], [ignored, 0, 2], [0, ignored, ignored])]
    step = assert_agrees(lambda y: nn.cross_entropy(logits, y, **options), parameters, *batches)
    assert step.compilations == 1
    with pytest.raises(ValueError, match="from 0 to 2; got 7"):
        step(np.array([0, 7, ignored]))


def test_weights_and_ignored_examples_keep_float32():
    logits = cr.Tensor(np.ones((2, 3), np.float32))
    assert nn.cross_entropy(logits, [1, -100], weight=np.ones(3)).dtype == np.float32


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ([0, 1], {"weight": [1, 2]}, "each of the 3 classes"),
        ([0, 1], {"weight": [1, -2, 1]}, "0 or more"),
        ([0, -1], {}, "ignore_index"),
        (np.eye(3)[:2], {"ignore_index": 0}, "needs class indices"),
    ],
)
def test_wrong_weights_and_ignored_classes_are_named(target, options, message):
    with pytest.raises(ValueError, match=message):
        nn.cross_entropy(cr.Tensor(np.ones((2, 3))), target, **options)
