"""No statistic overflows or underflows where its answer fits, and equal numbers have no spread."""

import tracemalloc

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn

STATISTICS = {
    "norm": (cr.norm, np.linalg.norm),
    "3-norm": (lambda x: cr.norm(x, 3), lambda x: np.linalg.norm(x, 3)),
    "std": (cr.std, np.std),
    "mean": (cr.mean, np.mean),
}


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float32, 1e19), (np.float32, 6e37), (np.float32, 1e-30), (float, 1e200), (float, 1e-200)],
)
def test_a_statistic_scales_with_its_input(name, dtype, scale):
    ours, theirs = STATISTICS[name]
    x = np.array([3.0, 4.0, 0.0])
    value, slope = cr.value_and_grad(ours)((x * scale).astype(dtype))
    assert value == pytest.approx(theirs(x) * scale, rel=1e-5, abs=0)
    differences = [(theirs(x + step) - theirs(x - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(slope, differences, atol=1e-5)


def test_a_variance_that_fits_though_one_square_does_not():
    x = np.array([3e19] + [0] * 99, np.float32)
    assert cr.var(cr.Tensor(x)).item() == pytest.approx(x.var(dtype=float), rel=1e-5)


@pytest.mark.parametrize("count", [3, 100, 1000])
@pytest.mark.parametrize("number", [np.float32(2023.7), np.float32(1e30), 1e15 / 7])
def test_a_constant_feature_is_normalised_to_zero(number, count):
    x = cr.Tensor(np.full((count, 2), number))
    for result in (nn.BatchNorm1d(2)(x), nn.LayerNorm(count)(x.T), x.std(0), x.var(0)):
        assert not result.data.any()


def test_huge_features_are_normalised_like_any_others():
    x = np.array([[1, 2, 6]], np.float32)
    np.testing.assert_allclose(nn.LayerNorm(3)(1e25 * x).data, (x - 3) / x.std(), rtol=1e-5)


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_curvature_of_a_log_determinant_takes_memory_like_its_matrix():
    random = np.random.default_rng(0)
    a, v = np.eye(80) + 0.03 * random.normal(size=(80, 80)), random.normal(size=(80, 80))
    found = []
    peak = peak_memory(lambda: found.append(cr.hvp(lambda a: cr.log(cr.det(a)), a, v)))
    np.testing.assert_allclose(found[0], -(np.linalg.inv(a) @ v @ np.linalg.inv(a)).T, atol=1e-9)
    assert peak < 60 * a.nbytes


def test_a_determinant_has_its_second_and_third_derivatives_at_a_singular_matrix():
    def written_out(a):
        return sum(
            a[0, i] * (a[1, i - 2] * a[2, i - 1] - a[1, i - 1] * a[2, i - 2]) for i in range(3)
        )

    singular = np.outer([1.0, 2, 3], [1.0, 0, 2])
    for derivative in (cr.hessian, lambda f: cr.jacobian(cr.hessian(f))):
        expected = derivative(written_out)(singular)
        np.testing.assert_allclose(derivative(cr.det)(singular), expected, atol=1e-12)


def test_explaining_a_loop_over_elements_takes_linear_memory():
    def peak(count):
        t = cr.Tensor(np.ones(count))
        explanation = cr.explain(sum(t[i] ** 2 for i in range(count)))
        return peak_memory(lambda: (str(explanation), [e.convention for e in explanation.edges]))

    assert peak(3000) < 4 * peak(1000)
