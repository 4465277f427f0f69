"""The choices that `draw` and `step_through` take, checked in one place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._support.argument_checks import whole
from ...autograd.node import Node
from ...nn.inspection import Diagnosis, Finding
from .blanks import Blanks
from .collapse.detail_levels import FEWEST_BOXES, LEVELS, MOST_BOXES

#: At this width, 13 px text is still 11 px high when a 900 px notebook cell scales it down.
WIDTH = 1060
LARGEST_LIMIT = 1000
CHOICES = {
    "level": (None, *LEVELS),
    "style": ("formulas", "circuit"),
    "fit": (None, "slide"),
    "direction": (None, "right", "down"),
    "gradients": ("computed", "stored"),
}


@dataclass
class Options:
    backward: bool = True
    level: str | None = None
    open: Any = ()
    focus: Node | str | None = None
    radius: int = 2
    limit: int = MOST_BOXES
    depths: bool = False
    jacobians: bool = False
    digits: int = 3
    width: int = WIDTH
    title: str = ""
    notes: Sequence[str] = ()
    findings: Any = ()
    blanks: Blanks = field(default_factory=Blanks)
    style: str = "formulas"
    fit: str | None = None
    direction: str | None = None
    decimals: int | None = None
    gradients: str = "computed"
    formulas: bool = True
    legend: bool = True
    #: For a crowded slide: each box and wire says only what matters most.
    brief: bool = False
    #: In the stepper's page a reader opens folds by hand, and has no options to change.
    in_page: bool = False

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (chosen := getattr(self, name)) not in allowed:
                listed = ", ".join(repr(choice) for choice in allowed if choice)
                raise ValueError(f"{name} is one of {listed}; got {chosen!r}")
        for name in ("formulas", "legend"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} is True or False; got {getattr(self, name)!r}")
        ranges: dict[str, tuple[int, int | None]] = {
            "radius": (1, None),
            "limit": (FEWEST_BOXES, LARGEST_LIMIT),
            "digits": (1, 17),
            "width": (300, None),
        }
        if self.decimals is not None:
            ranges["decimals"] = 0, 17
        for name, (least, most) in ranges.items():
            value = whole(name, getattr(self, name), least)
            if most and value > most:
                raise ValueError(f"{name} can be at most {most:,}, got {value:,}")
        self.title = str(self.title)
        self.notes = [self.notes] if isinstance(self.notes, str) else list(self.notes)
        found = self.findings.findings if isinstance(self.findings, Diagnosis) else self.findings
        self.findings = list(found) if isinstance(found, Iterable) else [found]
        if not all(isinstance(finding, Finding) for finding in self.findings):
            raise ValueError(
                f"findings= takes nn.diagnose(loss), or some of its findings; got {found!r:.60}"
            )
