"""What is written in a folded box: what it holds, what comes out of it, and its gradient norm."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from ..._support.notation import shape_text
from ...autograd.module_calls import UserFunction
from ...autograd.node import Node
from ...autograd.ops.elementwise import add
from ...autograd.ops.operands import Data, shape_of
from .. import style
from .captions import BOX_WIDTH, Captions, brief_reading, flattened, muted
from .collapse.parts import LEAVES, Kind, Part
from .collapse.sections import Section, Steps
from .collapse.survey import LONGEST_NAME, Survey, variables
from .heat_maps import heat_maps, shape_lines
from .loop_captions import LoopCaptions
from .options import Options
from .scene import Box
from .statement_formulas import statement_formula, varying_constants
from .step_formulas import LONGEST_STATEMENT, step_formulas
from .text import Line, Span, counted, line, shortened, wrapped

#: The most calls and operations, and the most leaves, that a box lists by name.
MOST_LISTED, MOST_LEAVES = 4, 9
#: In pixels. A step's formulas get longer lines than others, so that each starts one.
STEP_WIDTH = 200
ENTRY = re.compile(r"(.+)\['(\w+)'\]")


class FoldedCaptions:
    def __init__(
        self, survey: Survey, captions: Captions, options: Options, owner: Mapping[Node, Part]
    ) -> None:
        self.survey, self.captions, self.explanation = survey, captions, survey.explanation
        self.options, self.brief, self.owner = options, options.brief, owner
        self._loops: dict[Steps, LoopCaptions] = {}

    def loop(self, steps: Steps) -> LoopCaptions:
        if steps not in self._loops:
            self._loops[steps] = LoopCaptions(steps, self.survey, self.captions)
        return self._loops[steps]

    def name(self, part: Part) -> str:
        section = part.section
        if part.module:
            module = self.survey.modules[part.module]
            name = self.survey.call_name(module) if section else self.survey.module_name(module)
            return (
                f"{name.partition(': ')[0] if name[0].isalpha() else name} parameters"
                if part.kind is Kind.PARAMETERS
                else name
            )
        if part.kind in LEAVES and (names := self._leaf_names(part)):
            return names
        if section and section.loop and part.kind is Kind.STEP:
            return self.loop(section.loop).name(section.numbers)
        if section and part.kind is Kind.LAYER:
            if (call := section.members[0].call) and len(section.members) == len(section.numbers):
                return f"{self.survey.function_name(call.module)} × {len(section.numbers):,}"
            first, last = section.numbers[0] + 1, section.numbers[-1] + 1
            return f"layer {first}" if first == last else f"layers {first} to {last}"
        if part.kind is Kind.DERIVATIVE:
            return "derivative"
        if part.kind is Kind.DIFFERENTIATED:
            return "forward pass"
        if section and section.repeats > 1 and (stems := variables([part.node])):
            return stems[0]
        if part.kind in (Kind.SINGLE, Kind.SUM, Kind.PENALTY, Kind.STATEMENT) or _is_repeat(part):
            return self.captions.name(part.node)
        operations = sum(node.op is not None for node in part.nodes)
        if operations and part.kind not in LEAVES:
            return counted(operations, "operation")
        if part.kind is Kind.SHARED or all(map(self.survey.is_parameter, part.nodes)):
            return counted(_size(part.nodes), "parameter")
        return counted(len(part.nodes), "input")

    def lines(self, part: Part, box: Box, exits: Sequence[Node], named: bool) -> list[Line]:
        """`exits` are its nodes that are used outside it; `named` is whether a formula does so."""
        section = part.section
        if section and section.loop and part.kind is Kind.SHARED:
            return self._band(part, box, section.loop)
        if section and section.loop and part.kind is Kind.STEP:
            return self._step(part, box, exits, named)

        weights = [x for x in part.nodes if x.op is None and self.survey.is_parameter(x)]
        if part.kind not in LEAVES:
            exits = [node for node in exits if node.op] or exits
        lines = self._contents(part, box.name, len(exits))
        count = counted(_size(weights), "parameter")
        listed = part.kind is Kind.PARAMETERS or ((part.module or section) and not self.brief)
        if weights and listed and count != box.name:
            lines += muted(count)
        lines += self._result(part, box, exits, named)
        if listed and part.kind not in LEAVES and (found := self.gradients(weights)):
            text = self.captions.size(flattened(found), "∇θ")
            span = Span(text, style.DOWNSTREAM, ("parameters", box))
            lines.append(line(span.reads("‖∇θ‖ ", ("norm", weights))))
        return lines

    def flow(self, part: Part, nodes: Sequence[Node], named: bool = False) -> str:
        """The name and shape of what a part hands on: "h 8×48", or "logits (27)" for 27 Values."""
        names = variables(nodes)
        if part.kind is Kind.STEP and (loop := part.section and part.section.loop):
            is_state = set(nodes) == set(loop.states[part.section.numbers[-1]])
            names = self.loop(loop).variables if is_state else names
        if len(nodes) == 1 and (named or part.kind in (Kind.SINGLE, Kind.STATEMENT)):
            names = [self.captions.name(nodes[0])]
        name = shortened(", ".join(names), LONGEST_NAME) if len(names) <= 3 else ""
        shapes = set(map(shape_of, nodes))
        if len(shapes) == 1 and len(shape := shape_of(nodes[0])) == 1:
            return f"{name} ({shape[0]:,})" if name else f"shape {shape[0]:,}"
        if shapes != {()}:
            return f"{name} {shape_text(shapes.pop()) if len(shapes) == 1 else ''}".strip()
        count, rest = divmod(len(nodes), part.section.repeats if part.section else 1)
        if count < 2 or rest or (name and count == len(names)):
            return name
        return f"{name} ({count:,})" if len(names) == 1 else counted(count, "number")

    def state(self, source: Part, target: Part) -> set[Node]:
        """What one step of a loop hands to the next, if that is what these two parts are."""
        before, after = source.section, target.section
        if before and after and before.loop and before.loop is after.loop:
            return set(before.loop.states[before.numbers[-1]])
        return set()

    def gradients(self, nodes: Sequence[Node]) -> list[Data]:
        found = map(self.explanation.gradient, nodes if self.options.backward else ())
        return [gradient for gradient in found if gradient is not None]

    def expression(self, steps: Sequence[Sequence[Node]]) -> str:
        return statement_formula(steps, self.explanation, self._name_in_formula)

    def _name_in_formula(self, node: Node, repeated: bool) -> str:
        """Where a formula stands for many, an input goes by its variable, or else by its box."""
        part = self.owner.get(node)
        if not repeated or not part or part.kind is Kind.SINGLE:
            return self.captions.name(node)
        if part.kind not in LEAVES and node in self.survey.holders:
            return "θ"
        return next(iter(variables([node])), None) or self.name(part)

    def _result(self, part: Part, box: Box, exits: Sequence[Node], named: bool) -> list[Line]:
        """What comes out of the box, and the gradient that goes back in."""
        captions, lines = self.captions, []
        values, found = list(map(self.explanation.value, exits)), self.gradients(exits)
        is_array = len(values) == 1 and bool(shape_of(values[0]))
        if part.kind in (Kind.MODULE, Kind.OTHER_CALLS, Kind.DERIVATIVE, Kind.LAYER):
            text = self.flow(part, exits, named) if part.section or is_array else ""
            text = (
                ""
                if text.endswith("numbers") and _units(self.survey.modules.get(part.module))
                else text
            )
            lines += [line(Span(text))] * bool(text)
        elif is_array:
            lines += shape_lines(values[0])
        if is_array and np.size(values[0]):
            lines.append(heat_maps(values[0], found[0] if found else None, box, self.brief))
        if len(values) == 1 and not is_array:
            lines += captions.folded_value(exits[0], box)
        elif not self.brief or not (found or is_array):
            span = Span(captions.range(flattened(values)), style.VALUE, ("value", box))
            lines.append(line(span.reads(("range", list(exits)))))
        if found:
            text = captions.brief(found[0] if len(found) == 1 else flattened(found))
            reading = brief_reading([x for x in exits if self.explanation.gradient(x) is not None])
            lines.append(line(Span(text, style.DOWNSTREAM, ("gradient", box), reading=reading)))
        return lines

    def _heading(
        self, name: str, expression: str = "", times: int = 1, short: bool = True
    ) -> list[Line]:
        lines = self.captions.heading(name, expression)
        if times > 1 and short and not expression:  # After a formula, × would read as part of it.
            lines[-1] = line(*lines[-1].spans, Span(f" ×{times:,}", style.MUTED, bold=True))
        elif times > 1:
            lines.append(line(Span(f"{times:,} repeats", style.MUTED, bold=True)))
        return lines

    def _contents(self, part: Part, name: str, exits: int) -> list[Line]:
        captions, node = self.captions, part.node
        if part.kind in LEAVES:
            return wrapped(Span(name, bold=True), BOX_WIDTH)
        if part.section:
            return self._section(part.section, name)
        if _is_repeat(part):
            varying = dict.fromkeys(varying_constants(node, part.nodes), "c")
            text = captions.filled_in(node, varying) if varying else captions.expression(node)
            return self._heading(name, text, len(part.nodes), short=False)
        if part.kind is Kind.PENALTY:
            lines = self._heading(name, captions.expression(node), len(part.nodes), short=False)
            return lines + muted("over the parameters")
        if part.kind is Kind.SUM:
            terms = counted(len(part.nodes) // exits + 1, "term")
            return self._heading(name, f"sum of {terms}", exits, short=False)

        lines = captions.heading(name)
        if part.module:
            module = self.survey.modules[part.module]
            scopes = (self.survey.scopes[x] for x in part.nodes if x.op is not None)
            calls = {call.start for scope in scopes for call in scope if call.module is module}
            lines = self._heading(name, times=len(calls), short=False) + _units(module)
            plain = len(part.nodes) == len(calls) or isinstance(module, UserFunction)
            if plain or self.brief or any(x in self.survey.holders for x in part.nodes):
                return lines
        ops = Counter(captions.op_name(x) for x in part.nodes if x.op is not None)
        common = [f"{op} ×{count:,}" for op, count in ops.most_common(3)] + ["…"] * (len(ops) > 3)
        return lines + (muted(", ".join(common)) if ops else [])

    def _section(self, section: Section, name: str) -> list[Line]:
        lines = self._heading(name, times=section.repeats)
        if section.kind is Kind.DERIVATIVE:
            count = muted(counted(len(section.nodes), "operation")) * (not self.brief)
            return lines + muted("by the chain rule") + count
        if section.call:
            return lines + (_units(section.call.module) or self._callees(section))
        if section.kind in (Kind.LAYER, Kind.DIFFERENTIATED):
            return lines + self._inside(section, name) * (len(section.numbers) < 2)
        steps = [
            [x for x in each.nodes if x in self.owner] for each in section.members or [section]
        ]
        text = self.expression([repeats for repeats in steps if repeats])
        if 0 < len(text) <= LONGEST_STATEMENT:
            return self._heading(name, text, section.repeats)
        return lines + self._inside(section, name)

    def _callees(self, section: Section) -> list[Line]:
        """What a closed call calls in turn, which is what opening it would show."""
        assert section.call
        if section.kind is not Kind.MODULE or self.survey.is_unit(section.call.module):
            return []
        called = (item.call.module for item in section.items[-1] if item.call)
        return _listed(list(map(self.survey.function_name, called)))

    def _inside(self, section: Section, title: str) -> list[Line]:
        """The calls and operations of a section, in order, each named once."""
        names = [
            self.survey.function_name(member.call.module)
            if member.call
            else self.captions.op_name(member.nodes[0])
            for member in section.members or [section]
        ]
        if section.kind is Kind.SINGLE:
            return muted(f"{names[0]} ×{len(section.nodes):,}")
        if any(member.call for member in section.members) and section.kind is Kind.STEP:
            names = [name for name in names if name != add.name]  # A running total of the loss.
        beside = title.split()[0] in names
        others = [name for name in names if name != title.split()[0]]
        return _listed(others, "with " * beside)

    def _step(self, part: Part, box: Box, exits: Sequence[Node], named: bool) -> list[Line]:
        """One step of a loop, or a fold of steps. The first says what they all do."""
        section, captions = part.section, self.captions
        assert section and section.loop
        loop, numbers = self.loop(section.loop), section.numbers
        lines = captions.heading(box.name)
        if numbers == range(1):
            formulas = step_formulas(section.loop, captions)
            written = [row for each in formulas for row in captions.heading(*each, STEP_WIDTH)]
            lines += written or self._inside(section, box.name)
        if named and len(exits) == 1 and captions.name(exits[0]) not in loop.variables:
            lines.append(line(Span(self.flow(part, exits, named))))
        shown = loop.single_number(numbers[0]) if len(numbers) == 1 else None
        if box.is_output:
            shown = self.explanation.output
            lines += captions.heading(captions.name(shown))
        if shown is not None:
            lines += captions.folded_value(shown, box)
        return lines + (loop.gradient(numbers, ("gradient", box)) if self.options.backward else [])

    def _band(self, part: Part, box: Box, loop: Steps) -> list[Line]:
        captions, nodes, cue = self.captions, part.nodes, ("gradient", box)
        listed = len(nodes) <= MOST_LISTED and box.name == ", ".join(map(captions.name, nodes))
        numbers = listed and not any(map(shape_of, nodes))
        spans = [] if listed else [Span(box.name, bold=True)]
        for node in nodes if listed else ():
            value = self.explanation.value(node)
            size = shape_text(shape_of(value)) if shape_of(value) else f"= {captions.number(value)}"
            spans += [Span("; " if numbers else ", ")] * bool(spans)
            spans += [
                Span(captions.name(node), bold=True),
                Span(f" {size}").reads("= ", ("value", node)),
            ]
            for gradient in self.gradients([node]) if numbers else ():
                span = Span(captions.brief(gradient), style.DOWNSTREAM, cue)
                spans += [Span(", "), span.reads(*brief_reading([node]))]
        if not numbers and (found := self.gradients(nodes)):
            text = captions.size(flattened(found), "∇θ")
            spans += [Span("; "), Span(text, style.DOWNSTREAM, cue).reads("‖∇θ‖ ", ("norm", nodes))]
        return [line(*spans), self.loop(loop).sharing(nodes)]

    def _leaf_names(self, part: Part) -> str:
        """A few leaves by their own names, and many by the lists that hold them."""
        if not all(node.label for node in part.nodes) and part.kind is not Kind.SHARED:
            return ""
        few = len(part.nodes) <= (MOST_LEAVES if part.kind is Kind.SHARED else MOST_LISTED)
        # A module that has a name stands for its parameters, which are all called W or b.
        held = {node: self.survey.holder_name(node) for node in part.nodes}
        loose = [node for node, holder in held.items() if not holder]
        names = list(map(self.captions.name, loose)) if few else variables(loose)
        names += dict.fromkeys(filter(None, held.values()))
        entries = [found for name in names if (found := ENTRY.fullmatch(name))]
        if len(entries) == len(names) and len({entry[1] for entry in entries}) == 1:
            names = [entry[2] for entry in entries]  # The keys of one dict.
        pieces = zip(*(re.split(r"(?=[.\[])", name) for name in names), strict=False)
        stem = "".join(same[0] for same in takewhile(lambda each: len(set(each)) == 1, pieces))
        if stem and len("".join(names)) > LONGEST_STATEMENT:
            names = [stem]  # Such as model.layers[0], for all that lies in it.
        return ", ".join(names) if len(names) <= MOST_LEAVES else ""


def _is_repeat(part: Part) -> bool:
    return part.kind is Kind.REPEAT and bool(part.node.op or part.node.label)


def _listed(names: Sequence[str], opening: str = "") -> list[Line]:
    names = list(dict.fromkeys(names))
    if len(names) > MOST_LISTED + 1:
        names[MOST_LISTED - 1 : -1] = ["…"]
    return muted(opening + ", ".join(names)) if names else []


def _units(module: object) -> list[Line]:
    neurons = getattr(module, "neurons", None)
    return muted(counted(len(neurons), "unit")) if neurons else []


def _size(nodes: Sequence[Node]) -> int:
    return sum(math.prod(shape_of(node)) for node in nodes)
