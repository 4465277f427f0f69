"""Through time and through attention."""

import numpy as np

from ...autograd.explain.explanation import explain
from ...autograd.tensor import Tensor
from ...autograd.value import Value
from ..student_answer import Answer, require


def exercise_1(weight: Answer, tiny_rnn: Answer) -> str:
    w = Value(weight.number())
    paths = explain(tiny_rnn(w, [1.0, -0.5, 0.2]).value).paths(w)
    sizes = [abs(path.product) for path in sorted(paths, key=lambda path: len(path.edges))]
    found = "From 0, 1 and 2 steps back, the sizes are {:.2g}, {:.2g} and {:.2g}.".format(*sizes)
    advice = "A step back multiplies by w and by tanh's slope, which is largest where its sum is 0."
    require(sizes[2] > max(sizes[:2]), f"{found} {advice} The weight may be negative.")
    return f"{found} A step back can make a gradient grow."


def exercise_2(longest: Answer) -> str:
    length = longest.number()
    require(length >= 12, "It manages more than that. Try longer sequences.")
    require(length <= 20, "At that length it passes only by luck. Try shorter sequences.")
    return "The edge depends on the seed, and lies near 15. Attention has no such edge."


def exercise_3(better_Wh: Answer) -> str:
    Wh = better_Wh.numbers()
    require(Wh.shape == (16, 16), "`better_Wh` should be a 16 × 16 matrix.")
    rng = np.random.default_rng(0)
    first, *rest = (Tensor(rng.normal(0, 8**-0.5, (64, 16))) for _ in range(25))
    h = first.tanh()
    for token in rest:
        h = (token + h @ Wh).tanh()
    h.backward(rng.normal(size=(64, 16)))
    oldest, newest = (np.linalg.norm(np.asarray(token.grad)) for token in (first, rest[-1]))
    ratio = oldest / newest
    found = f"The gradient at step 1 is {ratio:.2g} times that at step 25."
    require(ratio > 0.01, f"{found} It vanishes. Which matrix leaves a vector as it is?")
    require(ratio < 100, f"{found} It explodes. Which matrix leaves a vector as it is?")
    return f"{found} Only the slopes of tanh are left to shrink it."


def exercise_4(step_back: Answer) -> str:
    for w, t in [(0.8, 0.5), (-2.0, 0.3)]:
        branch = w * (1 - t**2)
        step_back(w, t).equals(
            1 + 0.1 * branch,
            "Add up two paths from the new h to the old: the skip, and the one through tanh.",
            (0.1 * branch, "That is the path through tanh. The old h is also added directly."),
            (1 + branch, "The path through tanh is multiplied by 0.1."),
            (1 + 0.1 * (1 - t**2), "Inside the tanh, h is multiplied by w."),
        )
    return "The factor stays near 1 whatever the tanh does. An LSTM keeps its memory this way."


def exercise_5(score_std: Answer, with_large_scores: Answer) -> str:
    score_std.equals(
        4,
        "A score adds up 16 independent products, each with variance 1.",
        (16, "That is the variance. Take its square root."),
        (1, "That is after the division. Give it before."),
    )
    with_large_scores.chooses(
        "near 0",
        {
            "near 1": "The slope of a share y is y(1 − y). What is y, when one score is far ahead?",
            "huge": "The slope of a share y is y(1 − y), which is never above ¼.",
        },
    )
    return "Dividing by √16 keeps the scores near 1 in size, where softmax still has a slope."
