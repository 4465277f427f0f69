"""What the plots share when they take one thing, or a dict of several to compare."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

from .. import figures, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def named(items: Any) -> list[tuple[str, str, Any]]:
    """A name, a colour and the item, for each entry of a dict. A lone item has the name ""."""
    entries = items if isinstance(items, Mapping) else {"": items}
    if not entries:
        raise ValueError("expected something to plot, got an empty dict")
    pairs = zip(entries.items(), cycle(style.SERIES), strict=False)
    return [(figures.literal(name), colour, item) for (name, item), colour in pairs]


def whole_ticks(ax: "Axes") -> None:
    """For an x axis that counts layers or epochs."""
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(
        MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    )
