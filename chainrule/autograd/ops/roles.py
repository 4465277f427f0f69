"""What an op does in a network. A row says so with `role=`, and with `advice=` for a nan.

Differentiation needs none of this. It is for the tools that read a graph, such as `nn.summary`.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, Literal, NamedTuple


class Plain(Enum):
    """The roles that need no details."""

    #: Each element of the result is an element of an input, or zero.
    MOVES = auto()
    #: The result is the input, perhaps rounded to another dtype.
    COPIES = auto()
    #: One unit's sum. Its inputs are n weights, the n numbers that they multiply, and a bias.
    WEIGHS_PAIRS = auto()
    #: A loss. Its inputs are the predictions and the targets.
    COMPARES = auto()


MOVES, COPIES, WEIGHS_PAIRS, COMPARES = Plain


class Activation(NamedTuple):
    """An activation function of its first input."""

    #: Where its slope is 0, or can be: "below 0" or "everywhere". Or where it only tends to 0.
    flat: Literal["below 0", "everywhere", "far below 0", "at both ends"]
    steepest: float = 1.0
    #: Whether every output is above 0.
    positive: bool = False


class Weighs(NamedTuple):
    """A layer's sums, with the weights and the bias at fixed positions among the inputs."""

    weight: int
    bias: int | None = None
    #: The axis that runs over the units, in the weights and in the result.
    weight_axis: int = 0
    axis: int = -1


class Product(NamedTuple):
    """A sum of products, in which any input may hold the weights."""

    #: `letters(*inputs, **options)` names the axes of each input and of the result, as einsum does.
    letters: Callable[..., tuple[Sequence[str], str]]


def matmul_letters(a: Any, b: Any) -> tuple[Sequence[str], str]:
    batch_a, batch_b = ("".join(map(chr, range(65, 63 + x.ndim)))[::-1] for x in (a, b))
    rows, columns = "i" * (a.ndim > 1), "k" * (b.ndim > 1)
    batch = max(batch_a, batch_b, key=len)
    return (f"{batch_a}{rows}j", f"{batch_b}j{columns}"), batch + rows + columns


Role = Plain | Activation | Weighs | Product


class Coupling(NamedTuple):
    """The Jacobian of an op that mixes the n entries along `axis`, in far fewer than n² numbers."""

    #: ∂y[i]/∂x[i].
    own: Any
    #: For any other entry of the output, ∂y[j]/∂x[i] is the sum of a[j]·b[i] over these (a, b).
    pairs: Sequence[tuple[Any, Any]]


# What to do about an op that gives nan or an infinity.

LOG = (
    "Keep its input above 0. For a loss, give logits to nn.cross_entropy or "
    "nn.binary_cross_entropy_with_logits, which never take log(0)."
)
PROBABILITY = "Leave the sigmoid out, and use nn.binary_cross_entropy_with_logits."
EXP = "Use cr.softmax, cr.logsumexp or cr.sigmoid, which cannot overflow."
ROOT = "Keep its input above 0, as in cr.sqrt(x + 1e-12); cr.norm is safe at 0."
WITHIN_ONE = "Keep its input between −1 and 1, as in x.clip(-1 + 1e-7, 1 - 1e-7)."
DIVISOR = "Keep the divisor away from 0, as in a / (b + 1e-12)."
POWER = "Keep the base above 0 for a fractional or negative power, and the result in range."
