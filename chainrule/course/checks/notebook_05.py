"""Universal approximation."""

import math

import numpy as np

from ... import nn
from ...nn import approximation
from ..student_answer import Answer, require


def _wave(x: float) -> float:
    return math.sin(2 * math.pi * x)


def exercise_1(pulses_needed: Answer, relus_needed: Answer) -> str:
    count = pulses_needed.number()
    require(count >= 3142, "Too few pulses. The worst error is π/count: when is that below 0.001?")
    require(count <= 3500, "That many pulses will do, but far fewer do too. Solve π/count = 0.001.")
    count = relus_needed.number()
    require(count >= 71, "Too few ReLUs. Try your count in `approximation.worst_error`.")
    require(count <= 80, "Far fewer ReLUs will do: their error falls with the square of the count.")
    return "Following the slope as well as the height saves a factor of over 40."


def exercise_2(joints: Answer) -> str:
    x = joints.numbers()
    require(x.shape == (11,), "`joints` should be 11 numbers, which make 10 straight pieces.")
    x = np.sort(x)
    require(np.allclose(x[[0, -1]], [0, 1]), "The first point should be 0, and the last 1.")
    grid = np.linspace(0, 1, 2001) ** 2  # Finest near 0, where the root is steepest.
    errors = abs(np.interp(grid, x, np.sqrt(x)) - np.sqrt(grid))
    require(
        errors.max() < 0.02,
        f"The worst error is {errors.max():.3f}, at x = {grid[errors.argmax()]:.2g}. "
        "Put more of the points near there.",
    )
    return f"The worst error is {errors.max():.4f}. Units belong where the function bends most."


def exercise_3(error_with_1000: Answer, broken_word: Answer) -> str:
    error_with_1000.equals(
        1,
        "One pulse lies across the jump. It has one height, and the function has two there.",
        (0.5, "The pulse is as high as the function at its middle, so it is 0 or 1."),
        (0, "No pulse ends exactly at 1/π. What happens in the one that lies across it?"),
        (0.001, "That is the width of a pulse. The error is measured upwards."),
    )
    broken_word.chooses(
        "continuous",
        {
            "closed": "[0, 1] holds both of its ends, so it is closed.",
            "hidden": "The network still has its hidden layer. What is new about the function?",
        },
    )
    return "More pulses make the bad stretch narrower, but never less high."


def exercise_4(steepness: Answer) -> str:
    k = steepness.number()
    require(k > 0, "The steepness should be above 0.")
    blurred = approximation.pulses(_wave, (0, 1), 10).smooth(k)
    error = approximation.worst_error(blurred, _wave)
    cause = "They are still nearly steps." if k > 60 else "So much blur flattens the wave."
    require(error < 0.2, f"The worst error is {error:.3f}. {cause}")
    return f"The worst error is {error:.3f}. A little blur turns the stairs into a ramp."


def exercise_5(better: Answer, inputs: Answer) -> str:
    model, x = better.instance_of(nn.Module, "a network"), inputs.numbers()
    require(x.shape == (200, 1), "`inputs` should be `x`, or a stretched copy of it.")
    targets = np.sin(6 * np.pi * np.linspace(0, 1, 200))
    error = np.mean((np.ravel(nn.predict(model, x)) - targets) ** 2)
    centred = x.min() < 0 < x.max()
    advice = "Try more units, or more epochs." if centred else "Most bends start outside [0, 1]."
    require(error < 0.03, f"The mean squared error is {error:.3f}. {advice}")
    return f"The mean squared error is {error:.4f}. Good weights exist, but training needed help."
