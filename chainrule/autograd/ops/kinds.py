"""What a row of the op table holds.

An op is a forward function and its rules. Each kind of op needs one small fact written down,
and both modes of differentiation follow from it. For Values, you only need `Elementwise`.

    kind          written once            reverse (pull)         forward (push)
    Elementwise   a partial per input     upstream × partial     Σ tangent × partial
    Reduction     one slope per element   upstream × slope       Σ tangent × slope
    Linear        its transpose           the transpose          the op, on the tangents
    Multilinear   a transpose per input   the transposes         substitute each tangent, add
    Affine        a vjp per input         the vjps               the same, plus the bias's tangent
    Op            a vjp per input         the vjps               the vjps, transposed

A *tangent* is how much a node changes when an input changes; forward mode carries it along.
A *vjp* (vector-Jacobian product) takes the output's gradient, and gives one input's. For a linear
op that is its *transpose*: the transpose of a sum, for example, is a broadcast.

A rule uses only operators and other ops. So the same rule gives a gradient when it is handed
floats or arrays, more graph when it is handed nodes, and a formula when it is handed names.
"""

import inspect
import pickle
from collections.abc import Callable, Sequence
from contextvars import Context
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import numpy as np
from numpy import ndarray

from .operands import Operand, Options, as_operands, dtype_of, shape_of
from .roles import Role
from .shapes import keep_axes, spread, unbroadcast

Rule = Callable[..., Any]
Values = Sequence[Any]
SomeOperand = TypeVar("SomeOperand", bound=Operand)

#: Every built-in op by name, and the latest op of each name that `define_op` made.
TABLE: dict[str, "Op"] = {}
USER_OPS: dict[str, "Op"] = {}

#: To us inf and nan are results, as IEEE 754 defines them, and no cause for NumPy to warn.
#: Running in a copy of this context does what `np.errstate` does, at a tenth of the cost.
IEEE = Context()
IEEE.run(np.seterr, all="ignore")


def chain(upstream: Any, local: Any) -> Any:
    """upstream × local, the chain rule on one edge."""
    if type(local) is float:
        return upstream if local == 1.0 else upstream * local
    if isinstance(local, Operand) and not isinstance(upstream, Operand):
        # A recorded gradient starts from one constant, mostly 1, which needs no node of its own.
        first = np.asarray(upstream).flat[:1]
        if first.size and shape_of(upstream) in ((), shape_of(local)) and (upstream == first).all():
            return chain(local, float(first[0]))
    return upstream * local


class Op:
    """An operation whose rules are vjps: `rule(upstream, *inputs, output, **options)`.

    An op with any number of inputs has the single rule `each(index, upstream, inputs, **options)`.
    `textbook` holds the rules to print, where the ones that we compute are arranged for accuracy.
    `kink(*inputs, **options)` is true where the op has no derivative and a convention applies.
    `piecewise` says that wherever a slope is 0, the op is flat or at a kink.
    `ignores(*inputs, **options)` is true where an element of the first input has no weight.
    `jacobian(input, output)` is the textbook formula of the local Jacobian, if it has one.
    `coupling(input, output, **options)` gives its numbers in a short form: see `roles.Coupling`.
    `role` is what the op does in a network, and `advice` what to do if it gives nan: see `roles`.
    """

    def __init__(
        self,
        name: str,
        forward: Rule,
        *rules: Rule,
        each: Rule | None = None,
        textbook: Sequence[Rule] = (),
        kink: Rule | None = None,
        piecewise: bool = False,
        ignores: Rule | None = None,
        jacobian: Rule | None = None,
        coupling: Rule | None = None,
        role: Role | None = None,
        advice: str | None = None,
        doc: str | None = None,
        table: dict[str, "Op"] = TABLE,
    ) -> None:
        self.name = self.__name__ = name
        self.forward = forward
        #: `forward` for plain arrays. `fast/kernels.py` has quicker ones for some ops.
        self.kernel = forward
        self.rules = rules
        self.each = each
        self.is_unary = isinstance(self, Elementwise) and len(rules) == 1
        self.textbook = tuple(textbook)
        self.kink = kink
        self.piecewise = piecewise
        self.ignores = ignores
        self.jacobian = jacobian
        self.coupling = coupling
        self.role = role
        self.advice = advice
        self.table = table
        self.__doc__ = doc
        table[name] = self

    def __call__(self, *operands: Any, **options: Any) -> Any:
        """Apply the op: to nodes, giving a node, or to numbers and arrays, giving the same."""
        if self.is_unary and len(operands) == 1 and not options:  # The short way, as for exp(x).
            x = operands[0]
            if type(x) is ndarray and x.dtype.char in "fd":
                return IEEE.copy().run(self.kernel, x)
            if type(x) is float:
                return self.evaluate(operands, options)
            if isinstance(x, Operand):
                return x._unary(self)
        if self.each is None and len(operands) != len(self.rules):
            raise TypeError(f"{self.name} takes {len(self.rules)} input(s), got {len(operands)}")
        if options and isinstance(self, Elementwise):
            raise TypeError(f"{self.name} takes no keyword arguments, got {', '.join(options)}")
        leader, compute = None, self.on_arrays
        for operand in operands:
            if type(operand) is ndarray and operand.dtype.char in "fd":
                continue
            if type(operand) is float:
                compute = self.evaluate
            elif not isinstance(operand, Operand):
                return self(*as_operands(operands), **options)
            elif leader is None or operand._priority > leader._priority:
                leader = operand
        if leader is None:
            return compute(operands, options)
        return leader._apply(self, operands, options)

    def evaluate(self, values: Values, options: Options) -> Any:
        """The forward function on floats and arrays."""
        for value in values:
            if type(value) is float:
                dtype = dtype_of(values)
                values = [np.array(x, dtype) if type(x) is float else x for x in values]
                break
        return self.on_arrays(values, options)

    def on_arrays(self, values: Values, options: Options) -> Any:
        try:
            return IEEE.copy().run(self.kernel, *values, **options)
        except ValueError as error:
            if type(error) is not ValueError or self.table is not TABLE:
                raise
            shapes = " and ".join(str(shape_of(value)) for value in values[:6])
            raise ValueError(
                f"{self.name} cannot work on shape {shapes}: {str(error).strip().rstrip('.')}. "
                "Check each .shape, and reshape or transpose the one that does not fit."
            ) from None

    def pull(
        self, indices: Sequence[int], upstream: Any, values: Values, output: Any, options: Options
    ) -> Values:
        """Reverse mode: the gradients for the inputs at `indices`, given the output's."""
        if self.each:
            return [self.each(index, upstream, values, **options) for index in indices]
        pulled = []
        for index in indices:
            pulled.append(self.rules[index](upstream, *values, output, **options))
        return pulled

    def push(self, tangents: dict[int, Any], values: Values, output: Any, options: Options) -> Any:
        """Forward mode: the output's tangent, given the tangents of some inputs, by position.

        None means that there is no shortcut, and the forward sweep must transpose `pull`.
        """
        return None

    @property
    def __signature__(self) -> inspect.Signature:
        """For `help()` and editors: the inputs, named as the rules name them."""
        only = inspect.Parameter.POSITIONAL_ONLY
        names = max((_named_parameters(rule) for rule in self.rules), key=len, default=[])
        names = names[:-1] if isinstance(self, Elementwise) else names[1:-1]
        if len(names) != len(self.rules):
            names = ["x"] if len(self.rules) == 1 else [f"x{i}" for i in range(len(self.rules))]
        return inspect.Signature([inspect.Parameter(name, only) for name in names])

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        return self  # With this, `help()` and editors show an op as a function.

    def as_taught(self) -> Self:
        """This op with its textbook rules, for printing."""
        taught = object.__new__(type(self))
        vars(taught).update(vars(self), rules=self.textbook or self.rules)
        if self.each and self.textbook:
            taught.each, taught.rules = self.textbook[0], ()
        return taught

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Rules are functions, which pickle cannot store; so an op is stored by name.
        if self.table[self.name] is not self:
            raise pickle.PicklingError(
                f"the op {self.name!r} has been defined again since this graph was recorded; "
                "build the graph again, or give the two ops different names"
            )
        return find_op, (self.name, self.table is TABLE)


def _named_parameters(rule: Rule) -> list[str]:
    parameters = inspect.signature(rule).parameters.values()
    return [item.name for item in parameters if item.kind is item.POSITIONAL_OR_KEYWORD]


def find_op(name: str, built_in: bool) -> Op:
    """Saved graphs name this function, and "chain" was the first name of `masked_product`."""
    table = TABLE if built_in else USER_OPS
    name = "masked_product" if built_in and name == "chain" else name
    if name not in table:
        raise pickle.UnpicklingError(f"this graph uses the op {name!r}: run its define_op first")
    return table[name]


class Linear(Op):
    """Linear in all of its inputs together. Its rules look only at their shapes."""

    def push(self, tangents: dict[int, Any], values: Values, output: Any, options: Options) -> Any:
        dtype = dtype_of([output])
        filled = [
            tangents[index] if index in tangents else np.zeros(shape_of(value), dtype)
            for index, value in enumerate(values)
        ]
        return self(*filled, **options)


class Multilinear(Op):
    """Linear in each input while the others are held still, as a product is."""

    def push(self, tangents: dict[int, Any], values: Values, output: Any, options: Options) -> Any:
        terms = (
            self(*values[:index], tangent, *values[index + 1 :], **options)
            for index, tangent in tangents.items()
        )
        return reduce(add, terms)


class Affine(Op):
    """A product of its first two inputs, plus the third, which is a bias."""

    def push(self, tangents: dict[int, Any], values: Values, output: Any, options: Options) -> Any:
        x, weight, _ = values
        pairs = [(tangents[0], weight)] if 0 in tangents else []
        pairs += [(x, tangents[1])] if 1 in tangents else []
        dtype = dtype_of([output])
        first, *others = pairs or [(np.zeros(x.shape, dtype), np.zeros(weight.shape, dtype))]
        total = self(*first, tangents.get(2, 0.0), **options)
        return total + self(*others[0], 0.0, **options) if others else total


class Elementwise(Op):
    """Acts on each element alone. Its rules are partial derivatives: `rule(*inputs, output)`.

    With any number of inputs, `each(inputs, output)` gives all of the partials at once.
    `on_floats` is a quicker forward function for plain floats, where `forward` is NumPy's.
    `expansion` is the forward function in simpler ops, if the compiler has no instruction for it.
    """

    def __init__(
        self,
        name: str,
        forward: Rule,
        *rules: Rule,
        on_floats: Rule | None = None,
        expansion: Rule | None = None,
        **extras: Any,
    ) -> None:
        super().__init__(name, forward, *rules, **extras)
        self.on_floats = on_floats or forward
        self.expansion = expansion or forward

    if TYPE_CHECKING:  # A function of one node gives the same kind of node.

        @overload
        def __call__(self, x: SomeOperand, /) -> SomeOperand: ...
        @overload
        def __call__(self, *operands: Any) -> Any: ...
        def __call__(self, *operands: Any) -> Any: ...

    def evaluate(self, values: Values, options: Options) -> Any:
        for value in values:
            if type(value) is not float:
                return self.on_arrays(values, options)
        try:
            return float(self.on_floats(*values))
        except (ArithmeticError, ValueError):
            # Python raises at log(0) and 1/0, where NumPy gives the IEEE result.
            return float(self.on_arrays(list(map(np.float64, values)), options))

    def locals(self, indices: Sequence[int], values: Values, output: Any) -> Values:
        """The local gradients ∂output/∂input, for the inputs at `indices`."""
        if self.each:
            partials = self.each(values, output)
            return [partials[index] for index in indices]
        return [self.rules[index](*values, output) for index in indices]

    def pull(
        self, indices: Sequence[int], upstream: Any, values: Values, output: Any, options: Options
    ) -> Values:
        if type(upstream) is float and type(output) is float:
            return [upstream * local for local in self.locals(indices, values, output)]
        partials = self.each(values, output) if self.each else None
        pulled = []
        for index in indices:
            local = self.rules[index](*values, output) if partials is None else partials[index]
            downstream = chain(upstream, local)
            shape = getattr(values[index], "shape", ())
            if getattr(downstream, "shape", ()) != shape:
                downstream = unbroadcast(downstream, shape)
            pulled.append(downstream)
        return pulled

    def push(self, tangents: dict[int, Any], values: Values, output: Any, options: Options) -> Any:
        partials = self.locals(list(tangents), values, output)
        terms = map(chain, tangents.values(), partials)
        return spread(reduce(add, terms), shape_of(output))


class Reduction(Op):
    """Reduces axes to one number. Its rule is each element's slope: `rule(x, y, **options)`.

    The rule gets `y` with the reduced axes kept at length 1, so that it broadcasts against `x`.
    It gets every option but `keepdims`.
    """

    def pull(
        self, indices: Sequence[int], upstream: Any, values: Values, output: Any, options: Options
    ) -> Values:
        kept = keep_axes(upstream, shape_of(values[0]), options["axis"])
        return [chain(kept, self.slope(values[0], output, options))]

    def push(self, tangents: dict[int, Any], values: Values, output: Any, options: Options) -> Any:
        terms = chain(tangents[0], self.slope(values[0], output, options))
        return np.sum(terms, axis=options["axis"], keepdims=options["keepdims"])

    def slope(self, x: Any, y: Any, options: Options) -> Any:
        others = {name: value for name, value in options.items() if name != "keepdims"}
        return self.rules[0](x, keep_axes(y, shape_of(x), options["axis"]), **others)
