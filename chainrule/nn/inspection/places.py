"""Where a layer is in the user's program: its modules, or the names that `cr.watch` found."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter

from ..._support.notation import one_line
from ...autograd import module_calls
from ...autograd.module_calls import UserFunction, calls_returning
from ...autograd.node import Node
from ...autograd.variable_names import VariableName
from ..module import Module
from .weighted_sums import Graph, WeightedSum

#: The end of the path of a layer's first weight, as in "fc.weight" or "layers.0.neurons.0.w.0".
WEIGHT = re.compile(r"(^|\.)(weight|((neurons\.)?\d+\.)?w\.0)$")
#: The end of the name of one Value in a matrix of them.
ENTRY = re.compile(r"(\[\d+\]){1,2}$")


def expression(path: str) -> str:
    """A dotted path as one would type it: "body.0" is model.body[0]."""
    return "model" + "".join([f"[{x}]" if x.isdigit() else f".{x}" for x in path.split(".")])


@lru_cache(maxsize=1024)
def _holder(path: str) -> str:
    """What holds the weights at this path. It is "" for the model itself."""
    module = WEIGHT.sub("", path)
    return module and expression(module)


def outermost_modules(nodes: Sequence[Node]) -> list[Module]:
    """The modules that were called by no other module, the latest first."""
    modules, position = dict[int, Module](), len(nodes)
    while position:
        position -= 1
        for call in calls_returning(nodes[position]) if hasattr(nodes[position], "_calls") else ():
            if isinstance(call.module, Module):
                modules[id(call.module)] = call.module
                position = bisect_left(nodes, call.start, key=attrgetter("_time"))
                break
    inner = {id(x) for y in modules.values() for x in y.modules()[1:]} if len(modules) > 1 else ()
    return [module for module in modules.values() if id(module) not in inner]


class Places:
    """Names for sums. `paths` are those of the model's parameters, if there is one model."""

    def __init__(
        self, graph: Graph, layers: list[list[WeightedSum]], paths: Sequence[tuple[str, Node]]
    ) -> None:
        self.graph, self.paths = graph, {id(parameter): path for path, parameter in paths}
        self.functions: dict[int, str] = {}
        self.lone = len(layers) == 1
        firsts = [layer[0] for layer in layers]
        labels = (x.label for found in firsts for x in (found.leaf, found.h) if x is not None)
        if firsts and (_was_watched(graph.ranks.nodes[-1]) or VariableName in map(type, labels)):
            self._find_functions(graph.ranks.nodes, firsts)

    def _find_functions(self, nodes: Sequence[Node], firsts: list[WeightedSum]) -> None:
        """The innermost function, unless it serves any layer, as `linear(x, w)` does."""
        scopes, calls = module_calls.scopes(nodes), defaultdict(set)
        around = {
            found.depth: [x for x in scopes.get(found.node, ()) if type(x.module) is UserFunction]
            for found in firsts
        }
        if firsts[0].single and not firsts[0].terms[0].inputs:  # Leave out its add(a, b).
            around[1] = around[1][:-1] or around[1]
        for call in (call for scope in around.values() for call in scope):
            calls[call.module].add(call.start)
        for depth, scope in around.items():
            if own := [call.module.name for call in scope if len(calls[call.module]) == 1]:
                self.functions[depth] = own[-1]

    def of(self, found: WeightedSum) -> list[str]:
        """The modules or variables that hold its weights, or else the one that holds its result."""
        if len(found.terms) == 1 and found.terms[0].inputs:
            leaves = [found.leaf]
        else:
            weights = [x for term in found.terms for x in term.weights[: 2 - bool(term.inputs)]]
            leaves = [self.graph.ranks.of(x)[1] for x in weights]
        held = [self.paths[id(x)] for x in leaves if id(x) in self.paths]
        if held and found.single:
            return [*filter(None, [WEIGHT.search(held[0]) and _holder(held[0])])]
        if holders := [*filter(None, map(_holder, held))]:
            return holders
        calls = [x for part in found.parts[:3] for x in calls_returning(part)[::-1]]
        modules = [x.module for x in calls if isinstance(x.module, Module)]
        labels = [x.label for x in leaves if x is not None and x.label]
        if modules:
            labels = [label for label in labels if type(label) is VariableName]
        elif found.single:
            labels = [ENTRY.sub("", x) for x in labels if type(x) is VariableName]
        labels = labels or [x.label for x in (found.node, found.h) if type(x.label) is VariableName]
        return [*map(one_line, labels)] or (
            [] if self.lone or found.single else _innermost(modules)
        )

    def name(self, depth: int, places: Sequence[str]) -> str:
        """Such as "layer 2 (model.attention.query, .key, .value)" or "layer 1 (W in cell)"."""
        places = list(dict.fromkeys(places))
        shared = places[0].rpartition(".")[0] if len(places) > 1 else ""
        if shared != "model":
            places[1:] = [re.sub(rf"^{re.escape(shared)}(?=\.)", "", x) for x in places[1:]]
        listed = ", ".join(places[:3] + ["…"] * (len(places) > 3))
        if (function := self.functions.get(depth)) and not listed.startswith(("model.", "model[")):
            listed = f"{listed} in {function}".strip()
        return f"layer {depth}" + f" ({listed})" * bool(listed)


def _innermost(modules: list[Module]) -> list[str]:
    return [one_line(repr(module)) for module in modules if len(module.modules()) == 1]


def _was_watched(node: Node) -> bool:
    return type(node.label) is VariableName or (
        node.op is not None and any(type(x.module) is UserFunction for x in calls_returning(node))
    )
