"""Turning a running total of thin products into one long product.

A weight that a loop uses at every step gets the gradient a₁ @ b₁ + a₂ @ b₂ + …. With a small batch,
reading and writing that total takes longer than the products do. Side by side, the a's make one
matrix, and stacked, the b's make another; their product is the same sum.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from . import thresholds
from .instructions import Buffer, Instruction, View, temporary


def _factors(step: Instruction) -> tuple[View, View] | None:
    """The transpose of a, and b, if the step computes a thin a @ b. An outer product is one too."""
    if step.name not in ("matmul", "multiply", "multiply_add") or step.out.ndim != 2:
        return None
    if step.out.size < thresholds.WORTH_MERGING or any(
        x.buffer is step.out.buffer for x in step.inputs
    ):
        return None
    a, b = step.inputs[:2]
    if step.name == "matmul":
        return (a.transposed((1, 0)), b) if len(b) <= thresholds.THIN else None
    for column, row in (a, b), (b, a):
        if column.strides[1] == row.strides[0] == 0:
            return column.rows(1, 0, 1).transposed((1, 0)), row.rows(0, 0, 1)
    return None


def _chains(instructions: Sequence[Instruction]) -> Iterator[list[int]]:
    """The positions of thin products, of which each is added to the one before."""
    reads = Counter(view.buffer for step in instructions for view in step.inputs)
    chains: dict[Buffer, list[int]] = {}  # By the total so far.
    for position, step in enumerate(instructions):
        if _factors(step):
            chain = []
            if len(step.inputs) == 3 and (term := step.inputs[2]).buffer in chains:
                is_whole = term.key == instructions[chains[term.buffer][-1]].out.key
                if is_whole and reads[term.buffer] == 1 and term.buffer.is_temporary:
                    chain = chains.pop(term.buffer)
            chain.append(position)
            chains[step.out.buffer] = chain
    return (chain for chain in chains.values() if len(chain) > 2)


def merged(instructions: Sequence[Instruction]) -> list[Instruction]:
    replaced = [[step] for step in instructions]
    for chain in _chains(instructions):
        first, last = instructions[chain[0]], instructions[chain[-1]]
        terms = first.inputs[2:]
        if any(term.strides[1] != 1 for term in terms) or min(last.out.shape) == 1:
            continue
        pairs = [pair for position in chain if (pair := _factors(instructions[position]))]
        length, row = sum(len(b) for _, b in pairs), 0
        stacks = [temporary(None, (length, size), last.out.buffer.dtype) for size in last.out.shape]
        for position, pair in zip(chain, pairs, strict=True):
            places = [stack.rows(0, row, row + len(pair[0])) for stack in stacks]
            replaced[position] = [
                Instruction("copy", place, (part,), None, instructions[position].origin)
                for place, part in zip(places, pair, strict=True)
            ]
            row += len(pair[0])
        inputs = (stacks[0].transposed((1, 0)), stacks[1], *terms)
        replaced[chain[-1]].append(last._replace(name="matmul", inputs=inputs))
    return [step for steps in replaced for step in steps]
