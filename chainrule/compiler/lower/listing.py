"""A program as text, for `print(step)`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from ..._support.notation import shape_text
from ..runtime.arithmetic import NAMES, OPERAND_COUNTS
from ..runtime.tape_kernels import SUM
from ..trace.recording import Trace
from .instructions import Buffer, Instruction, View
from .symbolic import REDUCTIONS
from .tape import Section

#: A longer tape is cut short.
MAX_CELLS = 40
SIGNS = {
    "add": "{} + {}", "subtract": "{} − {}", "multiply": "{} × {}", "divide": "{} / {}",
    "power": "{} ^ {}", "negative": "−{}", "multiply_add": "{} × {} + {}", "matmul": "{} @ {}",
    "multiply_multiply": "{} × {} × {}", "greater_multiply": "({} > {}) × {}",
    "less": "{} < {}", "less_equal": "{} ≤ {}",
    "greater": "{} > {}", "greater_equal": "{} ≥ {}", "equal": "{} == {}", "not_equal": "{} != {}",
}  # fmt: skip
REDUCED = {instruction: name for name, instruction in REDUCTIONS.items()}


def text(instructions: Sequence[Instruction]) -> str:
    """One line for each instruction: what it computes, the result's shape, and the op it is for."""
    names = Names()
    lines = []
    shown = [step for step in instructions if step.origin[0] != "checks"]
    for phase, steps in groupby(shown, lambda step: step.origin[0]):
        lines.append(f"{phase}:")
        for step in steps:
            if step.name == "tape":
                lines += _tape(step.settings)
            else:
                shape = "" if step.out is None else shape_text(step.out.shape or (1,))
                lines.append(f"  {_statement(step, names):<46} {shape:<9} {step.origin[1]}")
    return "\n".join(map(str.rstrip, lines))


def input_names(trace: Trace) -> dict[int, str]:
    """By slot: each input's label, numbered where several share it."""
    labels = {slot: trace.nodes[slot].label or "input" for slot in trace.inputs}
    totals, names = Counter(labels.values()), {}
    so_far: Counter[str] = Counter()
    for slot, label in labels.items():
        so_far[label] += 1
        names[slot] = f"{label}{so_far[label]}" if totals[label] > 1 else label
    return names


class Names(dict[Buffer, str]):
    """A name for each buffer. Temporaries are numbered in the order in which they appear."""

    temporaries = 0

    def __missing__(self, buffer: Buffer) -> str:
        self.temporaries += not buffer.name
        self[buffer] = buffer.name or f"t{self.temporaries}"
        return self[buffer]

    def of(self, view: View) -> str:
        buffer = view.buffer
        if buffer.constant and buffer.data is not None:
            return f"{buffer.data[0]:.6g}" if buffer.size == 1 else f"[{buffer.size} constants]"
        loops = [count for count, stride in view.loops() if stride]  # Skip broadcast axes.
        if not loops and view.offset in buffer.labels:
            return buffer.labels[view.offset]
        if view.ndim == 2 and view.transposed((1, 0)).dense and len(loops) == 2:
            return f"{self[buffer]}ᵀ"
        if view.size >= buffer.size and loops:
            return self[buffer]
        if not loops:
            return self[buffer] if buffer.size == 1 else f"{self[buffer]}[{view.offset}]"
        return f"{self[buffer]}[{view.offset}:{view.offset + view.size if view.dense else '…'}]"


def _statement(step: Instruction, names: Names) -> str:
    operands = list(map(names.of, step.inputs))
    if step.name == "check":
        return f"raise unless {operands[0]}"
    name = step.settings.name if step.name == "call" else step.name
    name = REDUCED[step.settings[0]] if name == "reduce" else name
    return f"{names.of(step.out)} = {_formula(name, operands)}"


def _formula(name: str, operands: Sequence[str]) -> str:
    if name == "matmul" and len(operands) == 3:
        return "{} @ {} + {}".format(*operands)
    if name in SIGNS:
        return SIGNS[name].format(*operands)
    shown = operands if len(operands) <= 4 else [operands[0], "…", operands[-1]]
    return shown[0] if name == "copy" else f"{name}({', '.join(shown)})"


def _tape(section: Section) -> Iterator[str]:
    def name_of(cell: int) -> str:
        return section.names.get(cell) or f"cells[{cell}]"

    cells = ((cell, run) for run in section.runs.tolist() for cell in range(run[1], run[2]))
    for cell, (code, start, _, terms, first) in islice(cells, MAX_CELLS):
        operands = list(map(name_of, section.operands[:, cell]))
        if code == SUM:
            pairs = section.factors[first + (cell - start) * terms :][:terms]
            shown = [f"{name_of(a)} × {name_of(b)}".removesuffix(" × 1") for a, b in pairs[:4]]
            formula = " + ".join([operands[2], *shown, *[f"… ({terms:,} terms)"] * (terms > 4)])
        else:
            formula = _formula(NAMES[code], operands[: OPERAND_COUNTS[NAMES[code]]])
        yield f"  cells[{cell}] = {formula}"
    counts: Counter[str] = Counter()
    for code, start, stop, *_ in section.runs.tolist():
        counts["sum" if code == SUM else NAMES[code]] += stop - start
    if counts.total() > MAX_CELLS:
        kinds = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
        yield f"  … {counts.total():,} instructions in all: {kinds}"
