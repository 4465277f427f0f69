"""What is written for a loop: its steps, the weights that they share, and a chart over time."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from ...autograd.graph import ancestors
from ...autograd.node import Node
from ...autograd.ops.operands import shape_of
from .. import style
from .captions import Captions, flattened, norm
from .collapse.sections import Steps
from .collapse.survey import Survey, variables
from .scene import Box
from .text import Line, Reading, Span, Tile, Tiles, line

CHART_WIDTH, CHART_HEIGHT, WIDEST_BAR = 640, 56, 48
MOST_BARS = 100
#: The height of the shortest bar, as a share. Only a gradient of exactly 0 has none.
SHORTEST_BAR = 0.08


class LoopCaptions:
    def __init__(self, loop: Steps, survey: Survey, captions: Captions) -> None:
        self.loop, self.survey, self.captions = loop, survey, captions
        #: The variables that hold the state. Inside a cell's function, an argument's name will do.
        self.variables = names = variables(loop.states[-1]) or variables(loop.states[-2], True)
        state = f"({', '.join(names)})" if len(names) > 1 else "".join(names)
        #: Such as ∇h, if the state has a name.
        self.sign = f"∇{state}" if len(names) <= 3 else "∇"

    @cached_property
    def sizes(self) -> list[float | None]:
        """For each step, the norm of the gradient of the state that it hands on, if it has one."""
        return [self._size(state) for state in self.loop.states]

    def name(self, numbers: range) -> str:
        """A step is called after the call that returns its state, if there is just one."""
        state = set(self.loop.states[-2])
        calls = [x.call for x in self.loop.rounds[-2] if x.call and state & set(x.nodes)]
        whole = len(calls) == 1 and all(map(calls[0].made, state))
        word = self.survey.function_name(calls[0].module) if whole else "step"
        return f"{word} {numbers[0] + 1}" if len(numbers) == 1 else f"{word} × {len(numbers):,}"

    def single_number(self, step: int) -> Node | None:
        """The state that this step hands on, if that is one number."""
        state = self.loop.states[step]
        return state[0] if len(state) == 1 and not shape_of(state[0]) else None

    def gradient(self, numbers: range, cue: Hashable) -> list[Line]:
        """For one step, the size of its gradient. For a fold, the mean factor of one step back."""
        after, before = self.sizes[numbers[-1]], self.sizes[max(numbers[0] - 1, 0)]
        if after is None:
            return []
        name, last, number = f"‖{self.sign}‖ ", self._norm(numbers[-1]), self.captions.number
        text, reading, mean = name + number(after), [name, last], []
        if len(numbers) == 1 and (node := self.single_number(numbers[0])) is not None:
            text = f"{self.sign} {number(self.survey.explanation.gradient(node))}"
            reading = [f"{self.sign} ", ("gradient", node)]
        elif len(numbers) > 1 and self._has_side_exit(numbers):
            text = f"{name}up to {number(np.max([self.sizes[step] or 0.0 for step in numbers]))}"
            reading = [f"{name}up to ", ("largest", *map(self._norm, numbers))]
        elif len(numbers) > 1:
            ends = self._norm(max(numbers[0] - 1, 0)), last
            reading = [("per_step", *ends, len(numbers), name)]
            if before and after and math.isfinite(before + after):
                factor = math.exp((math.log(before) - math.log(after)) / len(numbers))
                text = f"∇ × {number(factor)} per step back"
                mean = [line(Span("on average", style.MUTED, cue).reads(("average", *ends)))]
        return [*mean, line(Span(text, style.DOWNSTREAM, cue).reads(*reading))]

    def _norm(self, step: int) -> Reading:
        """The part of a reading that stands for one of `sizes`."""
        return "norm", list(self.loop.states[step])

    def _has_side_exit(self, numbers: range) -> bool:
        """Whether these steps get gradient from elsewhere too, as when each has its own loss."""
        explanation, states = self.captions.explanation, self.loop.states
        last = set(states[numbers[-1]])
        reached = ancestors([explanation.output], last, explanation.inputs.__getitem__)
        return not set(reached).isdisjoint(x for number in numbers for x in states[number])

    def chart(self, cue: Hashable) -> list[Box]:
        """A bar for each step, on a log scale. Of very many steps, evenly spaced ones are shown."""
        count = len(self.sizes)
        known = [size for size in self.sizes if size and math.isfinite(size)]
        if count < 4 or not known:
            return []
        low, high = min(known), max(known)
        span, bars = math.log(high) - math.log(low), min(count, MOST_BARS)
        width = min(WIDEST_BAR, CHART_WIDTH / bars)
        # At least a factor of 10 fills the height, so that a steady gradient looks steady.
        span = max(span, math.log(10))
        tiles: list[Tile] = []
        for bar in range(bars):
            if size := self.sizes[bar * (count - 1) // (bars - 1)]:
                finite = math.isfinite(size)
                drop = (math.log(high) - math.log(size)) / span if finite else 0
                height = CHART_HEIGHT * (1 - (1 - SHORTEST_BAR) * drop)
                rectangle = (bar + 0.1) * width, CHART_HEIGHT - height, 0.8 * width, height
                tiles.append((rectangle, style.DOWNSTREAM if finite else style.INK, cue))
        ends = self.captions.range([low, high])
        what = f"‖{self.sign}‖" + " of the state" * (self.sign == "∇")
        caption = line(
            Span(f"{what} at steps 1 to {count:,}, log scale", style.MUTED),
            Span(f": {ends}", style.DOWNSTREAM, cue).reads(
                ": ", ("extent", *map(self._norm, range(count)))
            ),
        )
        bars_line = Line([], tiles=Tiles(bars * width, CHART_HEIGHT, tiles))
        return [Box("gradient over time", [bars_line, caption], place="below")]

    def sharing(self, weights: Sequence[Node]) -> Line:
        text = f"shared by all {len(self.loop.rounds):,} steps"
        nodes = (node for members in self.loop.rounds for item in members for node in item.nodes)
        inside = Counter(x for node in nodes for x in self.survey.inputs[node])
        if all(inside[weight] == self.survey.uses[weight] for weight in weights):
            text += ", so their gradients add up"
        return line(Span(text, style.MUTED))

    def _size(self, state: Sequence[Node]) -> float | None:
        found = [x for x in map(self.survey.explanation.gradient, state) if x is not None]
        return norm(flattened(found)) if found else None
