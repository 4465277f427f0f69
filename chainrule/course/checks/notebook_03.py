"""The perceptron."""

import numpy as np

from ..student_answer import Answer, require


def exercise_1(after_one_epoch: Answer) -> str:
    after_one_epoch.equals(
        [1, 1, 1],
        "Give [w₁, w₂, b]. Take the corners in order, each with the weights that the last left.",
        ([0, 0, 0], "A point with y·(w·x + b) = 0 is not on its own side, so it is a mistake."),
        ([0, 1, 1], "The rule needs labels of ±1: the corner (0, 0) has y = −1."),
        ([0, 1, 0], "That is after two corners. A sum of exactly 0 at the third is a mistake too."),
        ([2, 2, 2], "Update only at a mistake. Is the last corner one?"),
    )
    return "Three mistakes, three updates. The corner (0, 0) is wrong again, so it needs more."


def exercise_2(weights_factor: Answer, rate_matters: Answer) -> str:
    weights_factor.equals(
        100,
        "From zero, the weights are a sum of updates. What does the rate do to each of them?",
        (1, "The line is the same, but the numbers that describe it are not."),
    )
    rate_matters.chooses("yes", {"no": "The updates grow with the rate. Does the start?"})
    return "Only the sign of w·x + b counts, so a common factor changes no decision."


def exercise_3(moved: Answer, bias: Answer, longest: Answer) -> str:
    points = moved.numbers()
    labels = np.sign((points - 50) @ [1, 2] - 0.8)
    wrong = np.sum(labels * (points @ [1, 2] + bias.number()) <= 0)
    require(
        not wrong,
        f"That bias leaves {wrong} points on the wrong side. The old line was x₁ + 2·x₂ − 0.8 = 0. "
        "How much did the move add to x₁ + 2·x₂?",
    )
    lengths = np.hypot(np.linalg.norm(points, axis=1), 1)
    require(
        abs(longest.number() / lengths.max() - 1) < 0.05,
        "`longest` is not right. It is the largest √(x₁² + x₂² + 1), and both coordinates moved.",
    )
    return "The classes are still separable, but R grew and γ shrank. Centre your data."


def exercise_4(weights: Answer, bias: Answer) -> str:
    w, b = weights.numbers(), bias.number()
    require(w.shape == (3,), "`weights` should be three numbers: for x₁, x₂ and x₁·x₂.")
    for x1, x2 in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        z, should = w @ [x1, x2, x1 * x2] + b, "fire" if x1 != x2 else "not fire"
        advice = " Only the third weight can tell this corner apart." * (x1 * x2)
        require(
            z >= 0 if x1 != x2 else z < 0,
            f"At ({x1}, {x2}) the unit should {should}, but w·x + b is {z:g}.{advice}",
        )
    return "You made a feature in which the classes are separable. That is a hidden unit's job."
