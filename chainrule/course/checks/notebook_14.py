"""Digits, from start to finish."""

import numpy as np

from ... import nn
from ..student_answer import Answer, require


def exercise_1(taught: Answer, x_val: Answer, y_val: Answer) -> str:
    model = taught.instance_of(nn.Module, "a network")
    dense = not any(isinstance(part, nn.Conv2d) for part in model.modules())
    require(dense, "Keep to a dense network. The data has to do the work.")
    left, middle, right = (
        nn.accuracy(nn.predict(model, nn.data.shift(x_val.value, right=n)), y_val.value)
        for n in (-2, 0, 2)
    )
    worst = min(left, right)
    scores = f"It reads {middle:.0%} of the centred digits, and {worst:.0%} of the moved ones."
    advice = "Has it seen moved digits?" if middle - worst > 0.3 else "Train it for longer."
    require(worst >= 0.75, f"{scores} {advice}")
    return f"{scores} It had to learn each position by itself, which a filter gets for free."


def exercise_2(shuffled: Answer, suffers: Answer) -> str:
    image = np.arange(144.0).reshape(1, 12, 12)  # Each pixel holds its own position.
    batch = np.stack([image, image + 144])
    result = shuffled(batch).numbers()
    require(result.shape == batch.shape, "The result should have the shape of the images.")
    first, second = result.reshape(2, 144)
    require(set(first) == set(range(144)), "Each image should keep its own 144 pixels.")
    require((second == first + 144).all(), "Use the same order for every image.")
    require((shuffled(batch).numbers() == result).all(), "Use the same order in every call.")
    neighbours = np.mean(abs(np.diff(first)) == 1)
    require(neighbours < 0.2, "Most pixels still have their neighbours. Shuffle all 144.")
    unordered = "A dense layer has a weight for every pixel. Does it know which are neighbours?"
    suffers.chooses(
        "convolutional",
        {"dense": unordered, "both": unordered, "neither": "What does a 3×3 filter see now?"},
    )
    return "A convolution assumes that near pixels belong together. It gains when that is true."


def exercise_3(head_parameters: Answer, copes_with_shifts: Answer) -> str:
    head_parameters.equals(
        32 * 6 * 6 * 10 + 10,
        "Find the shape that the last block gives in `nn.summary`. Each number feeds ten units.",
        (32 * 6 * 6 * 10, "Add the biases."),
        (32 * 12 * 12 * 10 + 10, "The max pooling has halved the height and the width."),
        (330, "That is the layer after global pooling. `Flatten` keeps every position."),
    )
    copes_with_shifts.chooses(
        "no", {"yes": "The features move with the digit. Which weights of the Linear meet them?"}
    )
    return "Convolutions move their outputs along with the digit. It is pooling that forgets where."


def exercise_4(side: Answer) -> str:
    side.equals(
        10,
        "Go backwards from one unit: through its filter, the 2×2 pooling, and two more filters.",
        (7, "That leaves out the pooling, after which one step is two pixels of the input."),
        (8, "After the pooling, a filter's neighbours are two pixels apart, and not one."),
        (100, "That is the area. Give the length of one side."),
    )
    return "10×10 pixels cover a whole digit: three layers of 3×3 went from local to global."
