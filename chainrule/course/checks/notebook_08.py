"""From Values to Tensors."""

import numpy as np

from ...autograd.node import Node
from ...autograd.tensor import Tensor
from ..student_answer import Answer, Wrong


def exercise_1(gradient_of_X: Answer) -> str:
    rng = np.random.default_rng(0)
    hint = "G is examples × outputs, W is inputs × outputs, and X is examples × inputs."
    # Square matrices come first, so that a wrong product gets a hint and not a shape error.
    G, W = rng.normal(size=(2, 3, 3))
    gradient_of_X(G, W).equals(
        G @ W.T,
        hint,
        (G @ W, f"A transpose is missing. {hint}"),
        (W @ G.T, f"That is the transpose of the gradient. {hint}"),
        (G * W.T, "`*` multiplies element by element. A matrix product is `@`."),
    )
    G, W = rng.normal(size=(4, 3)), rng.normal(size=(2, 3))
    gradient_of_X(G, W).equals(G @ W.T, hint)
    return "Only one product of G and W has the shape of X."


def exercise_2(gradient_of_A: Answer, gradient_of_B: Answer) -> str:
    for answer, shape, copies in [(gradient_of_A, (3, 1), 4), (gradient_of_B, (1, 4), 3)]:
        answer.equals(
            np.full(shape, copies),
            "A gradient has the shape of its node. Into how many sums does each element go?",
            (np.ones(shape), "Each element is copied, and every copy sends a gradient back."),
            (np.full(shape, 7 - copies), "The copies run along the axis of length 1."),
        )
    return "Copying forwards is summing backwards."


def exercise_3(through_sum: Answer, through_mean: Answer) -> str:
    through_sum.equals(
        [6, 6, 6],
        "Each of the three elements has a local gradient of 1.",
        ([1, 1, 1], "Those are the local gradients. Multiply by the upstream gradient."),
        ([2, 2, 2], "A sum does not share its gradient out: each input gets all of it."),
    )
    through_mean.equals(
        [2, 2, 2],
        "A mean is a sum, divided by the number of elements.",
        ([6, 6, 6], "A mean also divides by the number of elements."),
    )
    return "Summing forwards is copying backwards."


def exercise_4(median: Answer, gradient: Answer) -> str:
    cases = {
        (7.0, 1.0, 9.0, 4.0, 2.0): "Sort the elements, and take the middle one.",
        (7.0, 1.0, 9.0, 4.0): "With an even count, take the mean of the middle two.",
    }
    for numbers, hint in cases.items():
        t = Tensor(numbers)
        result = median(t)
        result.equals(np.median(numbers), hint)
        if not isinstance(result.value, Node) or not result.value.requires_grad:
            raise Wrong("The number is right, but it has left the graph. Do not use `.data`.")
    gradient.equals(
        [1, 0, 0],
        "Nudge each of the three elements in turn. Which nudge moves the median?",
        ([0, 1, 0], "That is its place after sorting. The gradient goes back to where it was."),
    )
    return "Sorting only moves elements, so the gradient goes back to the one that was picked."


def exercise_5(nodes_of_values: Answer, nodes_of_tensors: Answer) -> str:
    per_example = "Each example adds its own copy of the network's ops, and no more."
    nodes_of_values.chooses("ten times", {"the same": per_example, "a hundred times": per_example})
    per_batch = "More examples make the arrays longer. Do they add any op?"
    nodes_of_tensors.chooses("the same", {"ten times": per_batch, "a hundred times": per_batch})
    return "With Tensors, the batch is inside the nodes, where Python does not pay for it."
