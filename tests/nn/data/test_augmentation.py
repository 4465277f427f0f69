import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats

from chainrule.nn.data import augment, flip, mixup, one_hot, resize_and_crop, rotate, shift

IMAGES = np.random.default_rng(0).random((5, 2, 7, 7))


def test_a_flip_can_change_the_label():
    b = [[1, 0], [1, 0], [1, 1], [1, 1]]
    d = [[0, 1], [0, 1], [1, 1], [1, 1]]
    p = [[1, 1], [1, 1], [1, 0], [1, 0]]
    assert_array_equal(flip(b), d)
    assert_array_equal(flip(b, vertical=True), p)


def test_right_angles_are_exact_and_each_image_may_have_its_own():
    expected = [np.rot90(image, turns, (1, 2)) for turns, image in enumerate(IMAGES)]
    assert_array_equal(rotate(IMAGES, 90 * np.arange(5)), expected)


def test_any_angle_agrees_with_scipy():
    image = IMAGES[0, 0, :5]
    expected = ndimage.rotate(image, 25, reshape=False, order=1, mode="grid-constant")
    assert_allclose(rotate(image, 25), expected, atol=1e-12)


def test_a_shift_fills_and_does_not_wrap():
    assert_array_equal(shift([[1, 2], [3, 4]], right=1, fill=9), [[9, 1], [9, 3]])
    assert_array_equal(shift([[1, 2], [3, 4]], down=-1), [[3, 4], [0, 0]])


def test_enlarging_a_ramp_halves_its_slope():
    ramp = np.tile(np.arange(5.0), (5, 1))
    assert_allclose(resize_and_crop(ramp, 2)[0], [1, 1.5, 2, 2.5, 3])


def test_a_random_crop_stays_inside_the_image():
    assert_allclose(augment(np.ones((200, 6, 9)), zoom=2, rng=0), 1)


def test_half_of_the_images_are_flipped_whole():
    batch = np.repeat(IMAGES[:1], 400, axis=0)
    varied = augment(batch, flips=True, rng=0)
    same, mirrored = ((varied == image).all((1, 2, 3)) for image in (batch, batch[..., ::-1]))
    assert (same ^ mirrored).all()
    assert 170 < mirrored.sum() < 230


def test_augment_is_seeded_and_keeps_its_input_and_dtype():
    batch = IMAGES.astype("float32")
    first, second = (augment(batch, degrees=20, pixels=1, flips=True, rng=1) for _ in range(2))
    assert_array_equal(first, second)
    assert_array_equal(batch, IMAGES.astype("float32"))
    assert first.dtype == np.float32


@pytest.mark.parametrize("alpha", [0.4, 2])
def test_mixup_weights_are_beta_and_targets_become_soft(alpha):
    x, y = mixup(np.eye(600), np.arange(600), alpha, classes=600, rng=0)
    assert_array_equal(x, y)
    assert_allclose(y.sum(1), 1)
    assert stats.kstest(np.diag(y), "beta", (alpha, alpha)).pvalue > 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: flip(np.zeros((2, 8, 8, 3))), "channels last"),
        (lambda: flip([1, 2]), r"\(H, W\)"),
        (lambda: augment(np.zeros((10, 64)), pixels=1), "reshape flat rows"),
        (lambda: augment(IMAGES), "nothing to vary"),
        (lambda: rotate(IMAGES, [1, 2]), "each of the 5"),
        (lambda: rotate(IMAGES, np.nan), "finite"),
        (lambda: resize_and_crop(IMAGES, 0), "above 0"),
        (lambda: mixup(IMAGES, range(5)), "classes="),
        (lambda: mixup(IMAGES, range(5), 0, classes=5), "alpha"),
        (lambda: one_hot([0, -1], 3), "got -1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
