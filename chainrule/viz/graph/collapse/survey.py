"""What folding needs to know of a graph, gathered in one pass: its links and its modules."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from inspect import isroutine
from typing import Any
from unicodedata import normalize

from ...._support.notation import one_line, without_marks
from ....autograd.explain.explanation import Explanation
from ....autograd.module_calls import DERIVATIVE, Call, UserFunction, derivatives
from ....autograd.node import Node
from ....autograd.tensor import Tensor
from ....autograd.variable_names import Rank, VariableName, module_variable
from ....nn.module import Module
from ....nn.scalar import Layer, Neuron
from ..text import shortened

LONGEST_NAME = 28
DATA_NAME = re.compile(r"(x|y|input|target|data|image|feature|label|point)s?(?![a-z])", re.I)
INDICES = re.compile(r"(\[\d+\])+$")
WEIGHT_NAME = re.compile(r"weight|bias|theta|θ")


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
        #: The modules that no other module called.
        keys = {key for key, x in self.modules.items() if not isinstance(x, UserFunction)}
        self.models = [
            x for k, x in self.modules.items() if k in keys and not self.callers[k] & keys
        ]
        self._containers = set().union(*self.callers.values())

        #: For each parameter, the modules that hold it, outermost first.
        self.holders: dict[Node, list[int]] = {}
        for key, module in self.modules.items():
            for parameter in module.parameters():
                self.holders.setdefault(parameter, []).append(key)

    @cached_property
    def derivatives(self) -> dict[Node, Call]:
        return derivatives(self.explanation.nodes)

    @cached_property
    def has_functions(self) -> bool:
        return any(isinstance(module, UserFunction) for module in self.modules.values())

    @cached_property
    def is_watched(self) -> bool:
        """Whether `watch` saw the program, so that results without a name had no variable."""
        labels = (node.label for node in self.explanation.nodes if node.op)
        return self.has_functions or VariableName in map(type, labels)

    def is_parameter(self, node: Node) -> bool:
        """Whether a module holds it. With no module to ask, whether it looks like a weight."""
        if node in self.holders:
            return True
        if node.op or not node.requires_grad or DATA_NAME.match(node.label):
            return False
        if not node.label and self.holders:
            return False
        # A lone number could be anything, but one of a table of them is a weight.
        return isinstance(node, Tensor) or "[" in node.label or bool(WEIGHT_NAME.match(node.label))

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

    def function_name(self, module: object) -> str:
        """A short name: a function's own, or a module's variable, attribute or class."""
        if module is DERIVATIVE:
            return "derivative"
        return shortened(one_line(self._variable(module) or _kind(module)), LONGEST_NAME)

    def call_name(self, module: object) -> str:
        """Its name within its caller: "up: Linear" for blocks.0.up."""
        variable, kind = self._variable(module), _kind(module)
        if not variable or isinstance(module, Layer | Neuron):
            return self.module_name(module)
        name = variable if variable.casefold() == kind.casefold() else f"{variable}: {kind}"
        return shortened(one_line(name), LONGEST_NAME)

    def holder_name(self, node: Node) -> str:
        """The variable or attribute of the innermost module that has one and holds this node."""
        names = (self._variable(self.modules[key]) for key in reversed(self.holders.get(node, ())))
        return shortened(one_line(next(filter(None, names), "")), LONGEST_NAME)

    def _variable(self, module: object) -> str:
        attribute = self._paths.get(id(module), "").rpartition(".")[2]
        return (
            attribute if attribute.isidentifier() else "" if attribute else module_variable(module)
        )

    def find_modules(self, wanted: object) -> list[object]:
        """What a user means by a module or function, its name, or a list of them."""
        single = isinstance(wanted, str | Module) or not isinstance(wanted, Iterable)
        found = []
        for item in wanted if isinstance(wanted, Iterable) and not single else [wanted]:
            if not (known := self.called(item)):
                names = list(dict.fromkeys(self._module_names.values()))[:8]
                raise ValueError(
                    "open= takes a module or function that was called in this graph, or its name "
                    f"({', '.join(map(repr, names)) or 'it has none'}); got "
                    f"{shortened(repr(item), 60)}. Functions are noted inside `with cr.watch():`"
                )
            found += known
        return found

    def called(self, wanted: object) -> list[object]:
        """The called modules or functions that this is, or is the name of."""
        if isroutine(wanted):
            wanted = wanted.__qualname__.rpartition("<locals>.")[2]
        if isinstance(wanted, str):
            return self._by_name.get(_normalised(wanted), [])
        return [wanted] if id(wanted) in self.modules else []

    def nodes_named(self, wanted: object) -> list[Node]:
        if not isinstance(wanted, str):
            return []
        name = self.explanation.name
        matches = [node for node in self.inputs if _normalised(name(node)) == _normalised(wanted)]
        return [node for node in matches if name(node) == one_line(wanted)] or matches

    def find_node(self, wanted: object) -> Node:
        """The node that a user means by a node or a name, in which w12 may stand for w₁₂."""
        if isinstance(wanted, Node) and wanted in self.inputs:
            return wanted
        if len(matches := self.nodes_named(wanted)) == 1:
            return matches[0]
        name = self.explanation.name
        examples = ", ".join(f"'{name(node)}'" for node in self.explanation.nodes[-5:])
        raise ValueError(
            f"focus= takes one node of this graph or its name (such as {examples}), or a "
            f"module or function that was called in it; got {shortened(repr(wanted), 60)}"
        )

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {id(inner): path for model in self.models for path, inner in model.named_modules()}

    @cached_property
    def _module_names(self) -> dict[int, str]:
        layers = [module for module in self.modules.values() if isinstance(module, Layer)]
        names = {}
        for number, layer in enumerate(layers, 1):
            names[id(layer)] = f"layer {number}"
            for unit, neuron in enumerate(layer.neurons, 1):
                if isinstance(neuron, Neuron) and id(neuron) in self.modules:
                    names[id(neuron)] = f"unit {number}.{unit}"
        for key, module in self.modules.items():
            if key not in names:  # Paths take a walk over every weight, so ask only if we must.
                path = (self.callers[key] and self._paths.get(key)) or module_variable(module)
                owners = [x for x in self.models if id(x) in self.callers[key]]
                if path and len(self.models) > 1 and owners and path[0].isdigit():
                    path = f"{module_variable(owners[0])}.{path}".lstrip(".")  # Which model's 0?
                names[key] = f"{path}: {_kind(module)}" if path else _kind(module)
        return {key: shortened(one_line(names[key]), LONGEST_NAME) for key in self.modules}

    @cached_property
    def _by_name(self) -> dict[str, list[object]]:
        found: dict[str, list[object]] = defaultdict(list)
        for key, module in self.modules.items():
            names = (
                self._paths.get(key, ""),
                self._module_names[key],
                _kind(module),
                self._variable(module),
                self.call_name(module),
            )
            for name in set(map(_normalised, filter(None, names))):
                found[name].append(module)
        if self.derivatives:
            found["derivative"].append(DERIVATIVE)
        return found


def variables(nodes: Iterable[Node], arguments: bool = False) -> list[str]:
    """The names of the variables that hold these nodes: x for x[0] and x[1], and each once."""
    # An argument's name, such as the a of add(a, b), means nothing outside its function.
    found = (node.label for node in nodes if node.label)
    labels = dict.fromkeys(
        x for x in found if arguments or getattr(x, "rank", None) is not Rank.ARGUMENT
    )
    names = dict.fromkeys(INDICES.sub("", label) or label for label in labels)
    return [shortened(one_line(name), LONGEST_NAME) for name in names]


def _kind(module: object) -> str:
    return module.name if isinstance(module, UserFunction) else type(module).__name__


def _normalised(name: str) -> str:
    return normalize("NFKC", without_marks(name)).replace(" ", "").casefold()
