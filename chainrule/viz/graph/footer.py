"""The legend and the notes under a drawing. They explain only what this drawing has in it."""

from collections.abc import Sequence

from ..._support.notation import one_line
from ...autograd.explain.printing import CONVENTIONS, gradient_meaning, remarks
from ...autograd.explain.rounding import Precision
from ...autograd.module_calls import UserFunction
from ...autograd.node import Node
from ...nn.scalar import Neuron
from .. import style
from .captions import is_product
from .collapse.parts import Kind, Part
from .collapse.survey import LONGEST_NAME, Survey
from .heat_maps import colour_key
from .options import Options
from .scene import Box, Wire
from .text import Line, Span, counted, line, shortened

MOST_FINDINGS = 6
FOLDED = {
    Kind.REPEAT: "repeats",
    Kind.PENALTY: "repeats",
    Kind.SUM: "long sums",
    Kind.DERIVATIVE: "derivatives",
    Kind.DIFFERENTIATED: "derivatives",
    Kind.STATEMENT: "statements",
    Kind.STEP: "the steps of a loop",
    Kind.LAYER: "layers",
    Kind.SHARED: "parameters",
    Kind.PARAMETERS: "parameters",
    Kind.INPUTS: "inputs",
    Kind.STRETCH: "the middle of a long chain",
    Kind.CROWD: "nodes at one depth",
}


def legend(
    survey: Survey, boxes: Sequence[Box], wires: Sequence[Wire], options: Options
) -> list[Line]:
    if not options.legend:
        return []
    explanation = survey.explanation
    edges = [wire.edge for wire in wires if wire.edge and wire.below]
    written = "".join(row.text for box in boxes for row in box.lines)
    written += "".join(row.text for wire in wires for row in wire.below)
    entries = [line(Span("value", style.VALUE))]
    if "∇" in written:
        output = _name(survey, explanation.output)
        entries.append(line(Span(f"∇ {gradient_meaning(explanation, output)}", style.DOWNSTREAM)))
    if "‖∇‖" in written:
        entries.append(line(Span("‖∇‖ its norm", style.DOWNSTREAM)))
    if "‖∇θ‖" in written:
        entries.append(line(Span("‖∇θ‖ its norm over the parameters", style.DOWNSTREAM)))
    if any(map(is_product, edges)):
        entries.append(
            line(
                Span("upstream", style.UPSTREAM),
                Span(" × "),
                Span("local", style.LOCAL),
                Span(" = downstream", style.DOWNSTREAM),
            )
        )
    if "⊙" in written or any("⊙" in row.text for wire in wires for row in wire.above):
        entries.append(line(Span("⊙ elementwise product", style.LOCAL)))
    if any(
        span.bold and span.text.startswith(" ×")
        for box in boxes
        for row in box.lines
        for span in row.spans
    ):
        entries.append(line(Span("×n: n calls, taken together", style.MUTED)))
    maps = [row.tiles for box in boxes if box.place != "below" for row in box.lines if row.tiles]
    if maps:
        entries += colour_key({colour for each in maps for _, colour, _ in each.tiles})
    if options.brief:
        return entries
    facts = [f"graph depth {explanation.depth:,} (operations)"]
    if len(survey.models) == 1 and (depth := getattr(survey.models[0], "depth", None)):
        facts.append(f"network depth {depth} (layers)")
    return entries + [line(Span(fact, style.MUTED)) for fact in facts]


def notes(
    survey: Survey,
    parts: Sequence[Part],
    wires: Sequence[Wire],
    subject: str,
    options: Options,
) -> list[tuple[str, str]]:
    plain = [one_line(text) for text in options.notes]
    if options.backward:
        plain += remarks(survey.explanation, Precision(options.digits, options.decimals))
    shown, total = sum(len(part.nodes) for part in parts), len(survey.inputs)
    if subject:
        plain.append(f"{subject}: {shown:,} of the {total:,} nodes.")
    explains = options.legend and not options.brief
    folded = [_folded(survey, part) for part in parts if part.kind is not Kind.SINGLE]
    if explains and folded and not options.fit:  # This is for the author, not for an audience.
        plain.append(
            f"Folded {counted(shown, 'node')}: {', '.join(dict.fromkeys(folded))}."
            + " See more with level=, open= or focus=." * (not options.in_page)
        )
    steps = [part.section for part in parts if part.kind is Kind.STEP]
    singles = {section.nodes[0] for section in steps if section and len(section.numbers) == 1}
    if explains and any(w.below and singles.intersection(w.source.nodes[:1]) for w in wires):
        plain.append("A box shows a whole gradient, and a wire the part that comes back along it.")
    if explains and any(p.kind is Kind.REPEAT and p.node.op for p in parts):
        plain.append("Repeats show the formula of the first, with c for a number that varies.")

    used = {wire.edge.convention for wire in wires if wire.dashed and wire.edge}
    plain += [f"† {mark}: {meaning}." for mark, meaning in CONVENTIONS.items() if mark in used]
    warnings = []
    for finding in options.findings[:MOST_FINDINGS]:
        warnings.append(one_line(f"⚠ {finding.kind}, {finding.where}: {finding.message}"))
    if len(options.findings) > MOST_FINDINGS:
        warnings.append(f"… and {counted(len(options.findings) - MOST_FINDINGS, 'more finding')}.")
    return [(text, style.MUTED) for text in plain] + [(text, style.WARNING) for text in warnings]


def _name(survey: Survey, node: Node) -> str:
    return shortened(survey.explanation.name(node), LONGEST_NAME)


def _folded(survey: Survey, part: Part) -> str:
    if part.module and isinstance(survey.modules[part.module], UserFunction):
        return "calls"
    if part.module:
        return "units" if isinstance(survey.modules[part.module], Neuron) else "layers"
    return FOLDED[part.kind]
