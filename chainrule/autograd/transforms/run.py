"""`Run`: one recorded call of a function, which every transform in `derivatives` starts from."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from ..._support import trees
from ..effects import data_of
from ..graph import ancestors
from ..modes import state, switch
from ..node import Node, clock
from ..ops import elementwise
from ..ops.operands import as_operand, in_type_of, shape_of
from ..tensor import Tensor
from ..value import Value
from .sweeps import bypass, filled_like, pull_back, variable

Function = Callable[..., Any]
Argnums = int | Sequence[int]
Results = TypeVar("Results")


def is_array(item: Any) -> bool:
    return isinstance(item, list) and all(isinstance(x, Real) or is_array(x) for x in item)


def _is_vector(item: Any) -> bool:
    """A list of scalars, such as the output of a layer of Values."""
    return isinstance(item, list) and all(
        isinstance(x, Real | Node | np.ndarray) and shape_of(x) == () for x in item
    )


def _tidy(tree: Any) -> Any:
    return trees.map_leaves(as_operand, tree, is_array)


def _holds_nodes(tree: Any) -> bool:
    """Nodes that stand in for plain numbers, while a function is being compiled, do not count."""
    if isinstance(tree, trees.BRANCHES):
        return any(map(_holds_nodes, tree.values() if isinstance(tree, dict) else tree))
    return isinstance(tree, Node) and not tree._stands_in


def _new_variable(item: Any) -> Node:
    return variable(as_operand(item))


def _ordered(given: Any, model: Any, role: str) -> Any:
    """`given`, with the keys of its dicts in the order that `model` has them."""
    if isinstance(model, dict):
        if not isinstance(given, dict) or given.keys() != model.keys():
            raise ValueError(f"expected {role} with the keys {list(model)}, got {given!r:.80}")
        return {key: _ordered(given[key], item, role) for key, item in model.items()}
    if isinstance(model, list | tuple) and isinstance(given, list | tuple):
        if len(given) != len(model):
            raise ValueError(f"expected {len(model)} {role}, got {len(given)}")
        return [_ordered(item, part, role) for item, part in zip(given, model, strict=True)]
    return given


def results_of(f: Function, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """What `f` returns, with nodes, floats and arrays at its leaves."""
    result = f(*args, **keywords)
    if result is None:
        name = getattr(f, "__name__", "the function")
        raise TypeError(f"{name} returned None; it must return what it computes")
    return result if isinstance(result, Node) else trees.map_leaves(as_operand, result, _is_vector)


def with_aux(result: object) -> tuple[Any, Any]:
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(
            f"with has_aux=True the function must return (loss, anything else), got {result!r:.60}"
        )
    return result


class Run:
    """One recorded call of `f` on new variables, ready to be swept in either direction."""

    def __init__(
        self,
        f: Function,
        args: Sequence[Any],
        keywords: dict[str, Any],
        argnums: Argnums,
        has_aux: bool = False,
    ) -> None:
        self.name = getattr(f, "__name__", "the function")
        single = isinstance(argnums, (int, np.integer))
        positions: Any = [argnums] if single else argnums
        for position in positions:
            if not -len(args) <= position < len(args):
                raise TypeError(
                    f"argnums={argnums}, but {self.name} got {len(args)} argument(s) by position"
                )
        #: Whether every result is a node.
        self.gives_nodes = state.differentiating or _holds_nodes([*args, *keywords.values()])
        self.start = next(clock)
        arguments, variables = list(args), list(state.variables)
        with switch(recording=True, differentiating=True, variables=variables):
            made: dict[int, Any] = {}
            chosen = []
            for position in positions:
                if (index := position % len(args)) not in made:
                    made[index] = new = trees.map_leaves(_new_variable, args[index], is_array)
                    # `f` gets lists of its own, in case it edits them.
                    is_node = isinstance(new, Node)
                    arguments[index] = new if is_node else trees.map_leaves(lambda x: x, new)
                chosen.append(made[index])
            #: The variables, nested as the arguments were.
            self.inputs = chosen[0] if single else tuple(chosen)
            self.variables: list[Node] = trees.leaves(self.inputs)
            variables += self.variables
            self.aux: Any = None
            if has_aux:
                result, self.aux = with_aux(f(*arguments, **keywords))
                self.result = trees.map_leaves(as_operand, result, _is_vector)
            else:
                self.result = results_of(f, arguments, keywords)
        if state.tracer:
            self.result, self.aux = trees.map_leaves(state.tracer.ordinary, (self.result, self.aux))
        self.outputs = trees.leaves(self.result)
        results = self.outputs + trees.leaves(self.aux) if has_aux else self.outputs
        self.closes_over = not self.gives_nodes and self._trainable(results)
        if self.gives_nodes and not state.differentiating:
            self._require_arguments_used()

    @property
    def record(self) -> bool:
        """Whether the sweeps add to the graph."""
        return (self.gives_nodes or self.closes_over) and state.recording

    def _trainable(self, results: Sequence[Any]) -> bool:
        """Whether any result depends on a trainable leaf from outside `f`."""
        nodes = [item for item in results if isinstance(item, Node)]
        found = set(nodes)
        for node in nodes:  # The list grows as we go.
            if node.op is not None:
                for source in node._history()[0]:
                    if isinstance(source, Node) and source not in found:
                        found.add(source)
                        nodes.append(source)
            elif node._time < self.start and node.requires_grad:
                return True
        return False

    def _require_arguments_used(self) -> None:
        """Catch `grad(lambda w: loss(model))(model.weight)`, which would give zeros."""
        used = set(ancestors(output for output in self.outputs if isinstance(output, Node)))
        sources = {node.inputs[0] for node in self.variables if node.op and node not in used}
        sources -= {node.inputs[0] for node in self.variables if node.op and node in used}
        if sources & used:
            raise ValueError(
                f"{self.name} ignores its argument, but reaches the same node another way, so the "
                "gradient would be zero. Use the argument; or for a model, call loss.backward()"
            )

    def deliver(self, item: Any) -> Any:
        """A result as the caller expects it: a node, or a float or array of their own."""
        if self.record and (self.gives_nodes or self._trainable([item])):
            if isinstance(item, Node):
                # The gradient of w·x is w; but the caller's own node is not ours to give away.
                return item if item._time > self.start else elementwise.identity(item)
            kind = Value if type(item) is float else Tensor
            return kind(item) if not state.differentiating else item
        if state.tracer and isinstance(item, Node):
            return state.tracer.released(item)
        data = item._read() if isinstance(item, Node) else item
        return np.array(data) if type(data) is not float and shape_of(data) else float(data)

    def value(self) -> Any:
        return trees.map_leaves(self.deliver, self.result)

    def aux_value(self) -> Any:
        return trees.map_leaves(lambda x: self.deliver(x) if isinstance(x, Node) else x, self.aux)

    def finish(self, results: Results) -> Results:
        """Hand over `results`, tidied for drawing. No more sweeps may follow."""
        if self.record:
            bypass(self.variables, trees.leaves(results))
            for node in self.variables:
                if node.op is None:  # It stood for plain numbers, which nobody trains.
                    node.requires_grad = False
        return results

    def pull(self, upstreams: Sequence[Any]) -> Any:
        """The gradients, nested as the arguments were, given an upstream for each output."""
        seeds = zip(self.outputs, upstreams)  # noqa: B905
        gradients = pull_back(seeds, self.variables, self.record)
        return trees.refill(self.inputs, map(self.deliver, gradients))

    def matched(self, directions: Any, tree: Any, role: str) -> list[Any]:
        """One tangent or upstream gradient per leaf of `tree`, checked against its shape."""
        targets, given = trees.leaves(tree), trees.leaves(_tidy(_ordered(directions, tree, role)))
        if len(targets) == 1 and len(given) > 1:
            given = [as_operand(directions if _is_vector(directions) else given)]
        elif len(given) == 1 and len(targets) > 1 and shape_of(given[0]) == (len(targets),):
            given = [as_operand(item) for item in given[0]]
        shapes, expected = list(map(shape_of, given)), list(map(shape_of, targets))
        if shapes != expected:
            raise ValueError(f"expected {role} of shapes {expected}, got {shapes}")
        self.gives_nodes = self.gives_nodes or _holds_nodes(given)
        if not state.recording:
            given = list(map(data_of, given))
        return [
            item if isinstance(item, Node) else in_type_of(filled_like(target, 0.0), item)
            for item, target in zip(given, targets, strict=True)
        ]
