"""Activations and vanishing gradients."""

import math

from ... import nn
from ..student_answer import Answer, require


def exercise_1(at_most: Answer, at_forty_times: Answer) -> str:
    at_most.equals(
        0.25**8,
        "Each of the eight sigmoids passes on at most a quarter.",
        (2, "Local gradients multiply along a path. They do not add."),
        (0.25 / 8, "Each layer multiplies by 0.25 again: use a power."),
    )
    at_forty_times.chooses(
        "saturated",
        {
            "healthy": "Large weights make large sums. Where on the sigmoid do those land?",
            "dead": "Only a unit with a slope of exactly 0, such as a ReLU, is called dead.",
        },
    )
    return "Larger weights make up for the small slopes, until they push the sigmoids flat."


def exercise_2(local_of_loss: Answer, gradient_of_w: Answer) -> str:
    h = 1 / (1 + math.exp(-8))
    local_of_loss.equals(
        1 / (1 - h),
        "The loss is −log(1 − h). Keep all of the digits of h = σ(8): 1 − h is tiny.",
        (2 * h, "That is the slope of h². The loss is now −log(1 − h)."),
        (h * (1 - h), "That is the sigmoid's local gradient. Give the loss's."),
    )
    gradient_of_w.equals(
        2 * h,
        "Multiply three local gradients: the loss's, the sigmoid's h(1 − h), and that of z = 2w.",
        (h, "That is the gradient of z. One more edge leads to w."),
    )
    return "The loss's 1/(1 − h) cancels the sigmoid's 1 − h, so a wrong unit gets a full push."


def exercise_3(why_nan: Answer, leaky: Answer, x_train: Answer, y_train: Answer) -> str:
    why_nan.chooses(
        "overflow",
        {
            "dead units": "A dead unit gives 0, which is a number. And a leaky ReLU cannot die.",
            "division by zero": "Look at the size of the weights that the run leaves behind.",
        },
    )
    model = leaky.instance_of(nn.Sequential, "a network")
    is_leaky = any(isinstance(layer, nn.LeakyReLU) for layer in model)
    require(is_leaky, "Build `leaky` with `nn.LeakyReLU`.")
    score = nn.accuracy(nn.predict(model, x_train.value), y_train.value)
    require(score > 0.9, f"`leaky` gets {score:.0%} right. Train a new one, at a lower rate.")
    return "Dead units and nan had one cause, and it was the rate."


def exercise_4(mended: Answer, loss_of: Answer) -> str:
    model = mended.instance_of(nn.Module, "a network")
    residual = any(isinstance(part, nn.Residual) for part in model.modules())
    require(not residual, "Do without residual blocks: start from `deep(nn.Sequential)`.")
    layers = nn.layer_statistics(loss_of(model).value)
    require(len(layers) == 42, "Keep all 42 layers: start from `deep(nn.Sequential)`.")
    first, last = layers[0].gradient_norm, layers[-1].gradient_norm
    sizes = f"The gradient is {first:.2g} at the first layer, and {last:.2g} at the last."
    require(
        first > last / 100, f"{sizes} Each ReLU drops half of it: which start makes up for that?"
    )
    require(first < last * 100, f"{sizes} These weights are too large.")
    return f"{sizes} The next notebook explains why this start works."
