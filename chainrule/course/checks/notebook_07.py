"""Descent and losses."""

import numpy as np

from ..student_answer import Answer, require


def exercise_1(bouncing_rate: Answer, one_step_rate: Answer) -> str:
    factor = "The slope is 10x, so a step multiplies x by 1 − 10 × rate."
    bouncing_rate.equals(
        0.2,
        f"{factor} Which factor bounces?",
        (1, "That is the rate for x². This bowl is five times as steep."),
        (0.1, "That makes the factor 0. To bounce, x must become −x."),
        (0.4, "The slope of 5x² is 10x."),
    )
    one_step_rate.equals(
        0.1,
        f"{factor} Which factor lands on 0?",
        (0.5, "That is the rate for x². This bowl is five times as steep."),
    )
    return "The steeper the bowl, the smaller the rate must be."


def exercise_2(rate: Answer, limited_by: Answer) -> str:
    factors = 1 - rate.number() * np.array([2.0, 20.0])
    require(factors[0] < 1, "The rate should be above 0.")
    require(factors[1] > -1, "At that rate p[1] bounces or grows. Try a smaller one.")
    gentle, steep = abs(np.array([2.0, 1.0]) * factors**40)
    cause = "p[0] is still creeping in" if gentle > steep else "p[1] is still bouncing"
    distance = np.hypot(gentle, steep)
    require(distance < 0.01, f"After 40 steps the distance is {distance:.3f}: {cause}.")
    limited_by.chooses("steep", {"gentle": "Raise the rate. Which coordinate blows up first?"})
    return "The steep direction limits the rate, and the gentle one then sets the number of steps."


def exercise_3(noise_ratio: Answer, escapes: Answer) -> str:
    ratio = noise_ratio.number()
    require(abs(ratio * 16 - 1) > 0.2, "The variance falls by that much. Take its square root.")
    require(ratio < 1, "A mean of 16 tilts varies less than one tilt does.")
    # 1/√16, or a little less because no example is drawn twice.
    require(0.21 < ratio < 0.27, "`noise_ratio` is not right. A mean of n has 1/n of the variance.")
    wrong = "It is the noise that carries x over the hill. Run `train(16, seed)` for 20 seeds."
    escapes.chooses("fewer", {"more": wrong, "as many": wrong})
    return "Sixteen times the work buys a quarter of the noise, and the noise was of use here."


def exercise_4(layer_backward: Answer) -> str:
    rng = np.random.default_rng(0)
    W, below, dy = rng.normal(size=(3, 2)), rng.normal(size=2), rng.normal(size=3)
    y = np.tanh(W @ below + rng.normal(size=3))
    result = layer_backward(W, below, y, dy).value
    three = isinstance(result, list | tuple) and len(result) == 3
    require(three, "`layer_backward` should return three arrays: dW, db and d_below.")
    dW, db, d_below = map(Answer, ["dW", "db", "d_below"], result)

    dz = (1 - y**2) * dy
    skipped = "Go through the activation first: use ∂z, and not ∂y."
    twice = (1 - np.tanh(y) ** 2) * dy
    dW.equals(
        np.outer(dz, below),
        "Each weight gets its unit's ∂z, times the input that it multiplies.",
        (np.outer(dy, below), skipped),
        (np.outer(twice, below), "y is tanh(z) already, so the slope is 1 − y²."),
    )
    db.equals(dz, "Each unit has a bias, which is added to its z.", (dy, skipped))
    d_below.equals(W.T @ dz, "Add up w·∂z over the units that an input feeds.", (W.T @ dy, skipped))
    return "∂b is ∂z itself: a bias is a weight whose input is always 1."


def exercise_5(safe_softmax: Answer) -> str:
    z = np.array([2.0, 1.0, -1.0])
    right = np.exp(z) / np.exp(z).sum()
    safe_softmax(z).equals(right, "Softmax is exp of each logit, divided by the sum of those.")
    for logits, expected in [(z + 1000, right), (z - 1000, right), (z * 1000, np.eye(3)[0])]:
        with np.errstate(all="ignore"):
            result = safe_softmax(logits)
        hint = f"It fails at {logits.tolist()}. Shift the logits so that the largest is 0."
        result.equals(expected, hint)
    return "A shift changes nothing, so choose the one that keeps exp from overflowing."
