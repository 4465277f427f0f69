"""Regularisation and augmentation."""

import numpy as np

from ... import nn
from ..student_answer import Answer, require


def exercise_1(underfit: Answer, x: Answer, y: Answer, fair_score: Answer) -> str:
    model = underfit.instance_of(nn.Module, "a network, the first thing that `train` returns")
    score = nn.accuracy(nn.predict(model, x.value), y.value)
    require(score < 0.8, f"It still gets {score:.0%} of the training points right. Raise `l2`.")
    fair_score.chooses(
        "new points",
        {
            "fresh": "`fresh` chose λ, so the λ that was lucky on those points won.",
            "training points": "The network was fitted to those.",
        },
    )
    return "Data that steered a choice is a validation set. A test set is looked at only once."


def exercise_2(small_share: Answer) -> str:
    for seed in (0, 1):
        model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
        rng = np.random.default_rng(seed)
        for parameter in model.parameters():
            parameter.data = rng.normal(0, 0.02, np.shape(parameter.data))
        numbers = np.concatenate([np.ravel(parameter.data) for parameter in model.parameters()])
        small = abs(numbers) < 0.01
        small_share(model).equals(
            small.mean(),
            "Count over every number in `model.parameters()`, and divide by how many there are.",
            ((numbers < 0.01).mean(), "A large negative weight is not small: use `abs`."),
            (small.sum(), "That is the count. Divide by the number of parameters."),
            (100 * small.mean(), "Give a share from 0 to 1, and not a percentage."),
        )
    return "Now try it on each network in `penalised`. L1 leaves very few weights that matter."


def exercise_3(decay: Answer) -> str:
    for strength, rate in [(0.3, 0.1), (0.01, 0.7)]:
        decay(strength, rate).equals(
            1 - 2 * strength * rate,
            "Write w − rate × (the slope of λ·w²), and take w out as a factor.",
            (1 - strength * rate, "The slope of w² is 2w."),
            (1 + 2 * strength * rate, "Descent steps against the gradient."),
            (2 * strength * rate, "That is the share that is lost. Give the share that is kept."),
        )
    return "Each step shrinks every weight by the same factor, so L2 is also called weight decay."


def exercise_4(my_dropout: Answer) -> str:
    x = np.linspace(1, 2, 20_000)
    for p in (0.25, 0.6):
        output = my_dropout(x, p, True).numbers()
        require(output.shape == x.shape, "The output should have the shape of x.")
        kept = output != 0
        dropped = 1 - kept.mean()
        require(0 < dropped < 1, "In training, draw a random number for each element of x.")
        require(abs(dropped - p) < 0.03, f"With p = {p}, it drops {dropped:.0%} of the elements.")
        Answer("my_dropout(x, p, True)", output[kept]).equals(
            x[kept] / (1 - p),
            "Scale the survivors so that the average output equals the input.",
            (x[kept] / p, "The share that survives is 1 − p."),
        )
        again = my_dropout(x, p, True).numbers()
        require((again != output).any(), "Each call should drop other elements. Do not seed it.")
        my_dropout(x, p, False).equals(
            x,
            "At test time nothing is dropped.",
            (x * (1 - p), "The scaling was done in training, so none is left to do."),
        )
    return "Forget `eval()`, and a model gives another answer each time that you ask."


def exercise_5(target: Answer, lowest_loss: Answer) -> str:
    three, eight = np.eye(10)[[3, 8]]
    soft = 0.7 * three + 0.3 * eight
    target.equals(
        soft,
        "Write each label as a one-hot list, and blend the two lists.",
        (0.3 * three + 0.7 * eight, "0.7 is the share of the 3."),
        (np.roll(soft, -1), "The first place is for the digit 0."),
        (three, "The target is blended as well as the picture."),
    )
    loss = -0.7 * np.log(0.7) - 0.3 * np.log(0.3)
    lowest_loss.equals(
        loss,
        "The sum has a term for each class whose target is above 0.",
        (0, "That needs a prediction of 1. Here log(0.7) and log(0.3) are both below 0."),
        (loss / np.log(2), "Use the natural logarithm."),
        (loss / np.log(10), "Use the natural logarithm."),
    )
    return "With soft targets the loss cannot reach 0, and nothing is gained by being certain."
