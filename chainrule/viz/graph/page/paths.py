"""What the page says of the paths from a box to the output."""

from collections import defaultdict

from ...._support.notation import sum_text
from ....autograd.explain.edges import Path
from ..captions import Captions
from ..scene import Box, Scene
from ..text import Reading, Span, counted

#: A node's paths are listed if they are this few and this short; else they are only counted.
FEW_PATHS, SHORT_PATH = 6, 10
COUNTLESS = 10**6


class PathLists:
    def __init__(self, scene: Scene, captions: Captions) -> None:
        self.captions, self.explanation = captions, captions.explanation
        nodes = self.explanation.nodes
        self.whole = sum(len(box.nodes) for box in scene.boxes if not box.folded) == len(nodes)
        self.scalar = self.whole and all(getattr(node, "size", 1) == 1 for node in nodes)
        self.output = next((box.name for box in scene.boxes if box.is_output), "the output")
        targets: dict[Box, list[Box]] = defaultdict(list)
        for wire in scene.wires:
            targets[wire.source].append(wire.target)
        #: For each box, how many paths lead from it, and the length of the longest.
        self.counts: dict[Box, int] = {}
        self.lengths: dict[Box, int] = {}
        for box in reversed(scene.boxes):
            self.counts[box] = min(sum(self.counts[x] for x in targets[box]) or 1, COUNTLESS)
            self.lengths[box] = max((self.lengths[x] + 1 for x in targets[box]), default=0)

    def about(self, box: Box) -> str:
        if box.is_output:
            return f"{box.name} is the output."
        if not self.whole:
            return f"The paths from {box.name} to {self.output} are marked in the picture."
        count = self.counts[box]
        paths = "Over a million paths" if count == COUNTLESS else counted(count, "path")
        return f"{paths} from {box.name} to {self.output}."

    def rows(self, box: Box) -> list[tuple[str, Span]]:
        """Each path with its product, and then their sum."""
        if not (
            self.scalar and self.counts[box] <= FEW_PATHS and 0 < self.lengths[box] <= SHORT_PATH
        ):
            return []
        paths = self.explanation.paths(box.nodes[0])
        rows = list(map(self._row, paths))
        if len(paths) > 1:
            products = [path.product for path in paths]
            terms, sign, total, _ = self.captions.precision.sum(products, sum(products))
            reading = "whole", ("sum", ("gradient", box.nodes[0]), *map(_product, paths))
            rows.append(("Their sum:", Span(f"{sum_text(terms)} {sign} {total}").reads(reading)))
        return rows

    def _row(self, path: Path) -> tuple[str, Span]:
        parts: list[Reading] = [("local", edge) for edge in path.edges]
        parts += [("gradient", self.explanation.output)] * self.explanation.is_seeded
        factors, sign, result, _ = self.captions.precision.product(path.factors, path.product)
        span = Span(f"{' × '.join(factors)} {sign} {result}")
        route = path.text.rpartition(": ")[0] + ", times the seed" * self.explanation.is_seeded
        return f"{route}:", span.reads(("whole", ("product", _product(path), *parts)))


def _product(path: Path) -> Reading:
    return "path", *((edge,) for edge in path.edges)
