import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule.nn.data import PCA, Centre, Standardise, Whiten

RANDOM = np.random.default_rng(0)
TRAIN, TEST = np.split(RANDOM.normal(size=(260, 4)) @ RANDOM.normal(size=(4, 4)) + 7, [200])
ALL = [Centre, Standardise, PCA, Whiten]


def covariance(data):
    return np.cov(data.T, bias=True)


def test_test_data_gets_the_training_statistics():
    assert_allclose(Centre(TRAIN)(TEST), TEST - TRAIN.mean(0))
    assert_allclose(Standardise(TRAIN)(TEST), (TEST - TRAIN.mean(0)) / TRAIN.std(0))


def test_pca_agrees_with_the_eigenvectors_of_the_covariance():
    variances, vectors = np.linalg.eigh(covariance(TRAIN))
    pca = PCA(TRAIN)
    assert_allclose(pca.variances, variances[::-1])
    assert_allclose(abs(pca.axes @ vectors[:, ::-1]), np.eye(4), atol=1e-9)
    assert_allclose(covariance(pca(TRAIN)), np.diag(pca.variances), atol=1e-12)
    assert_allclose(Whiten(TRAIN)(TEST), pca(TEST) / np.sqrt(pca.variances))


def test_dropping_components_loses_just_their_variance():
    pca = PCA(TRAIN, 2)
    lost = ((pca.inverse(pca(TRAIN)) - TRAIN) ** 2).sum(1).mean()
    assert lost == pytest.approx(TRAIN.var(0).sum() * (1 - pca.explained.sum()))


@pytest.mark.parametrize(
    ("data", "rank"),
    [
        (TRAIN, 4),
        (np.column_stack([TRAIN, np.full(200, 0.1), np.zeros(200)]), 4),
        (np.column_stack([TRAIN, TRAIN @ [1, 2, 3, 4]]) + 1e6, 4),
        (np.column_stack([TRAIN, TRAIN @ [1, 2, 3, 4]]).astype("float32"), 4),
        (TRAIN * [1e-12, 1, 1e12, 1], 4),
        (TRAIN[:3], 2),
        (np.eye(3, dtype=int)[np.arange(200) % 3], 2),
    ],
    ids=["plain", "constant", "dependent", "float32", "mixed units", "few rows", "one-hot"],
)
def test_whitening_gives_the_identity_covariance(data, rank):
    whiten = Whiten(data)
    assert_allclose(covariance(whiten(data)), np.eye(rank), atol=1e-6)
    assert_allclose(whiten.inverse(whiten(data)), data, rtol=1e-5, atol=1e-14 * (data == 0).any())


@pytest.mark.parametrize("column", [[0.1] * 200, [0.3, 0.1 + 0.2] * 100, [0] * 200])
def test_a_constant_column_is_centred_and_not_blown_up(column):
    scale = Standardise(column)
    assert_allclose(scale(column), 0, atol=1e-15)
    assert scale([column[0] + 1]) == pytest.approx(1)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_standardising_does_not_depend_on_the_unit(unit):
    assert_allclose(Standardise(TRAIN * unit)(TEST * unit), Standardise(TRAIN)(TEST))


@pytest.mark.parametrize("kind", ALL)
def test_every_form_of_data_gives_the_same_result(kind):
    expected = kind(TRAIN)(TEST)
    frame, test = (pd.DataFrame(data, columns=list("abcd")) for data in (TRAIN, TEST))
    assert_allclose(kind(TRAIN.tolist())(TEST.tolist()), expected)
    assert_allclose(kind(frame)(test[list("dcab")]), expected)
    assert_allclose(kind(TRAIN)(TEST[0]), expected[0])
    assert_allclose(kind(TRAIN)(cr.Tensor(TEST)).data, expected)
    assert_allclose(kind(TRAIN).inverse(expected), TEST)
    assert kind(TRAIN)(TEST.astype("float32")).dtype == np.float32


def test_images_by_pixel_and_by_channel():
    images = RANDOM.integers(0, 255, (30, 3, 2, 2), dtype=np.uint8)
    pooled = (images - images.mean((0, 2, 3), keepdims=True)) / images.std((0, 2, 3), keepdims=True)
    assert_allclose(Standardise(images, per_channel=True)(images), pooled)
    pca = PCA(images)
    assert_allclose(pca.inverse(pca(images)), images, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Centre(pd.DataFrame({"age": [1, None]})), "row 1, column 'age'"),
        (lambda: Centre(pd.DataFrame({"a": [1]}))(pd.DataFrame({"b": [1]})), "training columns"),
        (lambda: Centre(TRAIN)(TEST[:, :1]), r"shape \(4,\)"),
        (lambda: PCA(TRAIN, 5), "got 4"),
        (lambda: Whiten(np.ones((5, 2))), "got 0"),
        (lambda: Standardise(TRAIN, per_channel=True), "N, C, H, W"),
        (lambda: Standardise([]), "at least one example"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
