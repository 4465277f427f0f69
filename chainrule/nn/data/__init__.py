"""Minibatches, splits, toy data sets, preprocessing and augmentation.

Lists, arrays and data frames all go in, with one example per row.
"""

from .augmentation import augment, flip, mixup, one_hot, resize_and_crop, rotate, shift
from .preprocessing import PCA, Centre, Standardise, Whiten
from .sampling import batches, train_test_split
from .toys import circles, moons, spirals, xor

__all__ = [
    "PCA", "Centre", "Standardise", "Whiten", "augment", "batches", "circles", "flip", "mixup",
    "moons", "one_hot", "resize_and_crop", "rotate", "shift", "spirals", "train_test_split", "xor",
]  # fmt: skip
