"""Higher orders, forward mode and compiling."""

import numpy as np

from ...autograd.node import Node
from ...autograd.tensor import Tensor
from ..student_answer import Answer, Wrong, require


def exercise_1(coefficients: Answer) -> str:
    coefficients.equals(
        [1, 1, 1 / 2, 0, -1 / 8, -1 / 15],
        "Give six numbers, from x⁰ to x⁵. That of xⁿ is the nth derivative at 0, over n!.",
        ([1, 1, 1, 0, -3, -8], "Those are the derivatives. Divide the nth by n!."),
    )
    return "Five derivatives, each a graph that was made from the one before."


def exercise_2(second_derivative: Answer, newton_step: Answer) -> str:
    second_derivative.equals(
        0, "Away from 0, a ReLU is a straight line.", (1, "That is its first derivative.")
    )
    newton_step.chooses(
        "does not exist",
        {
            "is zero": "The step divides by the curvature. It does not multiply by it.",
            "is exact": "That is so for a bowl. Where is the bottom of a straight line?",
        },
    )
    return "In its input, a ReLU network is made of flat pieces, so there is no bowl to fit."


def exercise_3(eigenvalues: Answer, aims_at: Answer) -> str:
    Answer("eigenvalues", np.sort(eigenvalues.numbers(), axis=None)).equals(
        [-38.0, 20.0],
        "Give the point to `hessian` as an array, and the result to `np.linalg.eigvalsh`.",
        ([20, 38], "Keep their signs: they are what matters here."),
    )
    aims_at.chooses(
        "saddle",
        {
            "minimum": "A bowl curves up in every direction. Look at the signs.",
            "maximum": "A hilltop curves down in every direction. Look at the signs.",
        },
    )
    return "Newton's method seeks a level place of any kind. Only positive curvature makes it low."


def exercise_4(elbow_angles: Answer) -> str:
    angles = elbow_angles.numbers()
    require(angles.shape == (2,), "`elbow_angles` should be a list of two angles.")
    require(180 not in abs(angles), "Give the angles in radians.")
    for angle in angles:
        require(
            abs(np.sin(angle)) < 0.01,
            f"At {angle:g} the two joints move the hand in different directions. "
            "When are the two velocities parallel?",
        )
    require(np.cos(angles).prod() < 0, "Those are the same pose. There is another.")
    return "Stretched out or folded back, the hand cannot move along the line of the arm."


def exercise_5(penalty: Answer) -> str:
    x, w = np.array([[1.0, 2.0], [0.5, -1.0], [0.0, 3.0]]), Tensor([0.5, -1.0])
    slopes = (1 - np.tanh(x @ w.data) ** 2)[:, None] * w.data
    result = penalty(lambda x: (x @ w).tanh(), x)
    result.equals(
        (slopes**2).sum(),
        "Take the gradient of `f(x).sum()` in x. Then add up its squares.",
        (np.linalg.norm(slopes), "That is the norm. Give its square."),
        ((slopes**2).mean(), "Add the squares up, and do not average them."),
    )
    if not isinstance(result.value, Node) or not result.value.requires_grad:
        raise Wrong("The number is right, but no gradient can flow through it. Use `cr.grad`.")
    return "The penalty is a graph, so its backward pass holds second derivatives."


def exercise_6(gap: Answer) -> str:
    hint = "Compiling saves Python's cost for each op. Does a wider layer have more ops?"
    gap.chooses("shrinks", {"grows": hint, "stays": hint})
    return "In a wide network the time goes on arithmetic, which both kinds of step must do."
