"""The chain rule on a graph."""

from ...autograd.value import Value
from ..student_answer import Answer, require


def exercise_1(gradient_of_a: Answer, gradient_of_b: Answer) -> str:
    one_path = "That is one path only. This input is used twice, so add up both paths."
    gradient_of_a.equals(
        6,
        "Write u = a + b and v = a − b. In y = u·v, each factor's local gradient is the other.",
        (1, one_path),
        (5, one_path),
    )
    gradient_of_b.equals(
        -4,
        "Add the path through a + b to the path through a − b.",
        (1, one_path),
        (-5, one_path),
        (6, "In a − b, the local gradient of b is −1."),
    )
    return "y = a² − b², and the sum over paths found its slopes 2a and −2b."


def exercise_2(after_one: Answer, after_two: Answer) -> str:
    after_one.equals(12, "y is 3x². What is its slope at 2?", (6, "x is used twice."))
    after_two.equals(
        24,
        "The second pass sends the same gradient as the first. What does the leaf do with it?",
        (12, "A leaf does not forget the gradient that it already has."),
        (36, "Only leaves keep their gradients. Inner nodes start each pass afresh."),
    )
    return "Leaves add up. Without `zero_grad`, each step would follow the sum of all past slopes."


def exercise_3(recovers: Answer, waking_bias: Answer, gradient_of_w: Answer) -> str:
    recovers.chooses("no", {"yes": "A step moves w and b by their gradients. What are those?"})
    z = -0.5 * 2 + waking_bias.number()
    require(z != 0, "That bias puts z exactly on the kink, where the slope is still 0.")
    require(z > 0, f"With that bias, z = w·x + b is {z:g}. A ReLU is flat wherever z is below 0.")
    gradient_of_w.equals(
        2,
        "Multiply the local gradients on the way from h to w.",
        (0, "Use your new bias: the ReLU now has slope 1."),
        (1, "That is the gradient of z. One more edge leads to w."),
        (-0.5, "In a product, each input's local gradient is the other input."),
    )
    return "One local gradient of 0 stops everything behind it. Such a neuron is called dead."


def exercise_4(stepped: Answer) -> str:
    for data, grad, rate in [(3.0, 2.0, 0.1), (-1.0, -5.0, 0.25)]:
        weight = Value(data)
        weight.grad = grad
        stepped(weight, rate).equals(
            data - rate * grad,
            "Start from `weight.data`, and move against `weight.grad`.",
            (data + rate * grad, "That goes uphill: the gradient points to a larger loss."),
            (data - grad, "The rate sets the size of the step."),
            (-rate * grad, "That is the step. Add it to the weight's old number."),
        )
    return "That is all that `nn.SGD` does, once for each parameter."


def exercise_5(too_slow: Answer, too_fast: Answer) -> str:
    def losses(answer: Answer) -> list[float]:
        numbers = answer.numbers()
        is_curve = numbers.ndim == 1 and numbers.size > 9
        require(is_curve, f"`{answer.name}` should be the list of losses that `train` returns.")
        return [float(loss) for loss in numbers]

    slow = losses(too_slow)
    require(slow[-1] != slow[0], "`too_slow` does not move at all. Use a rate above 0.")
    require(max(slow) <= slow[0], "`too_slow` goes up. Try a much smaller rate, above 0.")
    require(slow[-1] > 0.9 * slow[0], "`too_slow` loses more than a tenth. Try a smaller rate.")
    fast = losses(too_fast)
    require(
        not all(loss <= 2 * fast[0] for loss in fast),  # A nan counts as too high.
        "`too_fast` never doubles its first loss. Try a larger rate.",
    )
    return "A gradient is only true nearby. Small steps waste time, and large ones overshoot."
