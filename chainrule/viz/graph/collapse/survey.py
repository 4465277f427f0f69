"""What folding needs to know of a graph, gathered in one pass: its links and its modules."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any
from unicodedata import normalize

from ...._support.notation import one_line, without_marks
from ....autograd.explain.explanation import Explanation
from ....autograd.module_calls import Call, UserFunction
from ....autograd.node import Node
from ....nn.module import Module
from ....nn.scalar import Layer, Neuron
from ..text import shortened

LONGEST_NAME = 28


class Survey:
    """Modules are kept by `id`, since a user's own may define `==` and so not be hashable."""

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation
        self.scopes = explanation.scopes
        self.inputs = explanation.inputs
        self.uses = explanation.uses

        #: Every module that was called, in the order of the first calls.
        self.modules: dict[int, Any] = {}
        #: For each module, the modules that it was called from.
        self.callers: dict[int, set[int]] = defaultdict(set)
        for scope in {id(scope): scope for scope in self.scopes.values()}.values():
            for depth, call in enumerate(scope):
                self.modules[id(call.module)] = call.module
                self.callers[id(call.module)].update(id(outer.module) for outer in scope[:depth])
        self.models = [module for key, module in self.modules.items() if not self.callers[key]]
        self._containers = set().union(*self.callers.values())

        #: For each parameter, the modules that hold it, outermost first.
        self.holders: dict[Node, list[int]] = {}
        for key, module in self.modules.items():
            for parameter in module.parameters():
                self.holders.setdefault(parameter, []).append(key)

    def is_unit(self, module: Any) -> bool:
        """Whether it calls no other module, like a Neuron or a Linear."""
        return id(module) not in self._containers

    def layer_index(self, scope: tuple[Call, ...]) -> int:
        """Which of these nested calls is a layer: the one just inside the model, if any is."""
        outermost = scope[0].module
        return int(not self.is_unit(outermost) and not isinstance(outermost, Layer))

    def layer(self, node: Node) -> Any:
        """The layer that made this node, or holds it as a parameter; or None."""
        if node in self.holders:
            scope = tuple(Call(self.modules[key], 0, 0) for key in self.holders[node])
        elif not (scope := self.scopes[node]):
            return None
        index = self.layer_index(scope)
        return scope[index].module if index < len(scope) else None

    def module_name(self, module: Any) -> str:
        return self._module_names[id(module)]

    def find_modules(self, wanted: Any) -> list[Any]:
        """The called modules that a user means by a module, a name, or a list of them."""
        single = isinstance(wanted, str | Module) or not isinstance(wanted, Iterable)
        found = []
        for item in [wanted] if single else wanted:
            known = self._by_name.get(_normalised(item)) if isinstance(item, str) else item
            if id(known) not in self.modules:
                names = ", ".join(map(repr, list(self._module_names.values())[:8])) or "it has none"
                raise ValueError(
                    f"open= takes a module that was called in this graph, or its name ({names}); "
                    f"got {shortened(repr(item), 60)}"
                )
            found.append(known)
        return found

    def find_node(self, wanted: Node | str) -> Node:
        """The node that a user means by a node or a name, in which w12 may stand for w₁₂."""
        if isinstance(wanted, Node) and wanted in self.inputs:
            return wanted
        name = self.explanation.name
        if isinstance(wanted, str):
            matches = [
                node for node in self.inputs if _normalised(name(node)) == _normalised(wanted)
            ]
            matches = [node for node in matches if name(node) == one_line(wanted)] or matches
            if len(matches) == 1:
                return matches[0]
        examples = ", ".join(f"'{name(node)}'" for node in self.explanation.nodes[-5:])
        raise ValueError(
            f"focus= takes one node of this graph, or its name (such as {examples}); "
            f"got {shortened(repr(wanted), 60)}"
        )

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {id(inner): path for model in self.models for path, inner in model.named_modules()}

    @cached_property
    def _module_names(self) -> dict[int, str]:
        layers = [module for module in self.modules.values() if isinstance(module, Layer)]
        names = {}
        for key, module in self.modules.items():
            path, kind = self._paths.get(key), type(module).__name__
            kind = module.name if isinstance(module, UserFunction) else kind
            names[key] = f"{path}: {kind}" if path else kind
        for number, layer in enumerate(layers, 1):
            names[id(layer)] = f"layer {number}"
            for unit, neuron in enumerate(layer.neurons, 1):
                if isinstance(neuron, Neuron) and id(neuron) in names:
                    names[id(neuron)] = f"unit {number}.{unit}"
        return {key: shortened(one_line(name), LONGEST_NAME) for key, name in names.items()}

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        pairs = [*self._paths.items(), *self._module_names.items()]
        return {_normalised(name): self.modules[key] for key, name in pairs if key in self.modules}


def _normalised(name: str) -> str:
    return normalize("NFKC", without_marks(name)).replace(" ", "").casefold()
