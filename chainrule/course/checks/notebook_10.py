"""Preprocessing and initialisation."""

import math

import numpy as np

from ..student_answer import Answer


def exercise_1(columns: Answer) -> str:
    columns.equals(
        2,
        "In how many directions does the new cloud spread?",
        (3, "The points lie in a flat sheet. Can the direction across it be scaled to variance 1?"),
    )
    return "The third direction has variance 0, and whitening it would divide by 0."


def exercise_2(standardised: Answer) -> str:
    rng = np.random.default_rng(0)
    train, test = rng.normal([170, 65], [10, 15], (400, 2)), rng.normal([180, 80], [5, 5], (6, 2))
    result = Answer("standardised(…)", standardised(train, test).value)  # Either kind of std.
    mean, deviation = train.mean(axis=0), train.std(axis=0)
    own = "Use the training set's mean and deviation, and not the test set's own."
    result.equals(
        (test - mean) / deviation,
        "Return the test rows, less the training mean, over the training deviation.",
        ((test - test.mean(axis=0)) / test.std(axis=0), own),
        ((test - mean) / test.std(axis=0), own),
        ((test - train.mean()) / train.std(), "Each feature has its own: use `axis=0`."),
        ((test - mean) / deviation**2, "Divide by the standard deviation, and not the variance."),
    )
    return "The statistics are part of the model, so they come from the training set alone."


def exercise_3(mean_square: Answer, mean: Answer, deviation: Answer) -> str:
    mean_square.equals(
        1,
        "The mean square of z is its variance. Which part of that does a ReLU keep?",
        (2, "That is the mean square of z. The ReLU sets half of the numbers to 0."),
    )
    mean.equals(
        1 / math.sqrt(math.pi),
        "It is half of the mean of |z|, and σ is √2.",
        (0, "That is the mean of z. The ReLU leaves no negative numbers to balance the others."),
        (2 / math.sqrt(math.pi), "That is the mean of |z|. The ReLU keeps only one half."),
        (math.sqrt(2 / math.pi), "The variance is 2, so σ is √2."),
    )
    deviation.equals(
        math.sqrt(1 - 1 / math.pi),
        "A variance is the mean square, less the square of the mean.",
        (1 - 1 / math.pi, "That is the variance. Take its square root."),
    )
    return "The mean square is 1 again after the ReLU, so the next layer starts as this one did."


def exercise_4(hidden_units: Answer) -> str:
    hidden_units.chooses(
        "nearly equal",
        {
            "equal": "Print more digits. Units that start apart do not get just the same gradient.",
            "very different": "Train it, and print `model[0].weight.data`. Compare its rows.",
        },
    )
    return "Any randomness breaks the tie, but so little takes a long time to grow."


def exercise_5(lecun_std: Answer, glorot_std: Answer, steadier_forward: Answer) -> str:
    variance = "That is the variance. Take its square root."
    lecun_std.equals(
        1 / 16,
        "It is 1/√fan_in.",
        (1 / 4, "fan_in is the number of inputs to a unit, which is 256."),
        (1 / 256, variance),
    )
    glorot_std.equals(
        math.sqrt(2 / 272),
        "It is √(2/(fan_in + fan_out)).",
        (2 / 272, variance),
        (1 / 16, "The two agree only for a square layer."),
    )
    steadier_forward.chooses(
        "lecun", {"glorot": "A layer scales the signal by √fan_in × std. For which is that 1?"}
    )
    return "1/√fan_in holds the signal, 1/√fan_out would hold the gradient, and Glorot is between."
