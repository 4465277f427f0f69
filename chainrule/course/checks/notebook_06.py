"""Folding and linear regions."""

from ... import nn
from ...nn import folding
from ..student_answer import Answer, require


def exercise_1(regions_when_swapped: Answer) -> str:
    regions_when_swapped.equals(
        5,
        "Start from the 4 regions of `second`. One is split each time that its output crosses a "
        "joint of `first`, at 0 or at 0.67.",
        (12, "That needs every region of `second` to sweep across both joints of `first`."),
        (4, "Those are the regions of `second`. Does its output ever cross a joint of `first`?"),
        (7, "Regions do not add. Count how often the output of `second` crosses 0 or 0.67."),
    )
    return "`second` hardly folds: it crosses a joint of `first` only once."


def exercise_2(folder: Answer, second: Answer) -> str:
    network = folder.instance_of(nn.Module, "a network from `folding.shallow`")
    own = len(nn.linear_regions(network, [(-1, 1)]))
    require(own == 4, f"`folder` should have 4 regions on [−1, 1], and it has {own}.")
    count = len(nn.linear_regions(folding.compose(network, second.value), [(-1, 1)]))
    require(
        count == 16,
        f"The composition has {count} regions. Each region of `folder` must sweep across all three "
        "joints of `second`, from −0.6 to 0.5. `viz.fold` shows which one falls short.",
    )
    return "Regions multiply only when every fold covers the whole of the next network's pattern."


def exercise_3(width: Answer, hidden_layers: Answer) -> str:
    shape = width.number(), hidden_layers.number()
    require(all(n.is_integer() and 1 <= n <= 100 for n in shape), "Use whole numbers, 1 to 100.")
    units, layers = map(int, shape)
    require(units >= 3, "The width should be 3 or more: a narrower layer cannot reach the bound.")
    size, regions = folding.parameter_count(units, layers), folding.most_regions(units, layers)
    require(size <= 100, f"That network has {size} parameters.")
    require(regions == 4**8, f"That gives {regions:,} regions. Depth is cheaper than width.")
    return f"{regions:,} regions from {size} parameters. One hidden layer would give 34."


def exercise_4(three_meet: Answer, two_parallel: Answer) -> str:
    unchanged = "That is the count when each line crosses the others at separate points."
    three_meet.equals(
        15,
        "Three lines enclose a triangle. What becomes of it as they come to meet in a point?",
        (16, unchanged),
        (14, "Two crossings are lost, but only one region lay between them."),
    )
    two_parallel.equals(
        15,
        "A new line adds one region, and one more for each line that it crosses.",
        (16, unchanged),
    )
    return "Each change costs one region. The formula is a maximum, which random lines reach."


def exercise_5(borders_that_move: Answer, why_not_tanh: Answer) -> str:
    same_place = "A leaky ReLU switches where a ReLU does, at z = 0, and layer 1's z is as it was."
    borders_that_move.chooses(
        "layer 2",
        {"layer 1": same_place, "both": same_place, "neither": "Layer 2 now has other inputs."},
    )
    why_not_tanh.chooses(
        "curved",
        {
            "bounded": "A function that is clipped at ±1 is bounded too, and has three regions.",
            "negative": "A leaky ReLU has negative outputs too.",
        },
    )
    return "Linear regions need an activation that is made of straight pieces."


def exercise_6(smallest_noise: Answer) -> str:
    smallest_noise.equals(
        0.01,
        "Try 0.001, 0.01, 0.1 and 1 in `regions_left`, and compare each count with 1,331.",
        (0.001, "Most regions survive that."),
        (0.1, "That does it, but so does less."),
        (1, "That does it, but so does far less."),
    )
    return "The weights are as large as 40, and an error of 0.01 is too much. The bound is fragile."
