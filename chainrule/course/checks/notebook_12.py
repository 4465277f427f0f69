"""Checking gradients."""

import numpy as np

from ..student_answer import Answer, require


def exercise_1(huber_slope: Answer) -> str:
    for x in (0.5, -0.25, 3.0, -2.0):
        y, slope = (2 * abs(x) - 1, 2 * np.sign(x)) if abs(x) > 1 else (x * x, 2 * x)
        side = "Beyond ±1 the loss is 2·|x| − 1." if abs(x) > 1 else "Within ±1 the loss is x²."
        huber_slope(x, y).equals(slope, side, (2, "On the left, the loss falls as x grows."))
    return "At ±1 both pieces have the same slope, so the mended loss has no kink."


def exercise_2(digits: Answer) -> str:
    count = digits.number()
    require(count < 7, "Only a lucky step gives that: a float32 has only 7 digits to start with.")
    require(4 <= count <= 6, "Read the bottom of the central curve: 10⁻ⁿ is n digits.")
    return "About two thirds of the digits survive. Float64 leaves enough to tell a wrong rule."


def exercise_3(engine_says: Answer, true_slope: Answer) -> str:
    engine_says.equals(
        3,
        "To the engine, `x.data` is a constant. What is the slope of x times a constant?",
        (6, "That needs both factors to be in the graph, but `x.data` is a plain number."),
    )
    true_slope.equals(
        6,
        "What function of x does the code compute?",
        (3, "A nudge to x changes `x.data` as well."),
        (9, "That is the value. Give the slope."),
    )
    return "Every rule is right, but `.data` hides one of the two paths from the engine."


def exercise_4(vjp_of_b: Answer) -> str:
    rng = np.random.default_rng(0)
    (g, a), b = rng.normal(size=(2, 4, 3)), rng.normal(size=3)
    vjp_of_b(g, a, b, a * b).equals(
        (g * a).sum(axis=0),
        "Multiply g by the other factor, and then undo the broadcast.",
        (g * a, "b was copied to every row, so add up the gradients of its copies."),
        ((g * a).mean(axis=0), "The gradients of the copies are added, and not averaged."),
        ((g * b).sum(axis=0), "In a product, each input's local gradient is the other input."),
        (a.sum(axis=0), "That leaves out the upstream gradient g."),
    )
    return "A vjp must give the shape of its input. Copying forwards is summing backwards."


def exercise_5(when_it_is_right: Answer, vjp: Answer) -> str:
    when_it_is_right.equals(1, "The rule gives 2x, and the truth is g times that.")
    x, g = np.array([1.0, -2.0, 0.5]), -3.0
    vjp(g, x, (x * x).sum()).equals(
        2 * g * x,
        "Downstream = upstream × local, and the local gradient is 2x.",
        (2 * x, "That is the local gradient alone. Multiply it by g."),
        ((2 * g * x).sum(), "Each element of x has a gradient of its own, so do not sum."),
    )
    return "A test with the op at the very end has g = 1, so `gradcheck` tries other values too."
