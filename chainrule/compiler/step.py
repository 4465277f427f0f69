"""`Step`: a compiled training step, which keeps one plan for each kind of call."""

import threading
import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._support import trees
from .._support.code_origin import Origin, origin_of, origin_of_class
from ..autograd.modes import any_mode_on, state, switch
from ..autograd.ops.kinds import USER_OPS
from .eager import Optimizer, Transform, eager_step, plain_copy
from .errors import CompileError, NotFinite, not_repeatable
from .guards.arguments import Arguments
from .guards.captured import Captured
from .guards.observer import collector_paused
from .guards.reach import Reach, Unwatched
from .lower import listing
from .plan import Plan
from .trace.trial import Trial

#: This many plans are kept. The least recently used is dropped first.
MAX_PLANS = 32
#: A step that has had to compile this many calls in a row is slower than eager code.
MISSES_BEFORE_WARNING = 12


@dataclass(eq=False, slots=True)
class Entry:
    signature: Any
    captured: Captured
    plan: Plan
    #: The records among the arguments that the function also finds elsewhere, as in `x is DEFAULT`.
    shared: dict[int, int]


class Step(Unwatched):
    """`step(*batch)` clears the gradients, runs forward and backward, updates, and gives the loss.

    `print(step)` lists the program of the latest call. `compilations` counts the programs made.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        parameters: list[Any],
        optimizer: Optimizer | None,
        transform: Transform | None,
        has_aux: bool = False,
    ) -> None:
        self.function, self.optimizer, self.transform = function, optimizer, transform
        self.compilations, self._has_aux = 0, has_aux
        self._parameters, self._ids = parameters, set(map(id, parameters))
        self._entries: deque[Entry] = deque(maxlen=MAX_PLANS)  # The latest is first.
        self._misses = 0
        self._integers_are_data = True
        self._lock = threading.RLock()  # A program has one set of temporaries.

    def __call__(self, *args: object, **keywords: object) -> float | Any:
        if any_mode_on and (not state.recording or state.lines is not None or state.tracer):
            raise CompileError(
                "a compiled step cannot run under no_grad or detect_anomaly, or inside a function "
                "that is being compiled; call the loss function itself there"
            )
        with self._lock:
            try:
                return self._run(args, keywords)
            except NotFinite:
                self._misses = 0
            result = self.function(*args, **keywords)
            loss, aux = result if self._has_aux else (result, None)
            aux = trees.map_leaves(plain_copy, aux)  # Before the update changes any of it.
            value = eager_step(loss, self._parameters, self.optimizer, self.transform)
            return (value, aux) if self._has_aux else value

    def _run(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        arguments = Arguments(args, keywords, self._ids, self._integers_are_data)
        for entry in self._entries:
            if (
                entry.signature == arguments.signature
                and entry.captured.unchanged()
                and (not arguments.settings or entry.shared == _shared(arguments, entry.captured))
            ):
                loss = entry.plan.run(arguments)
                if loss is not None:
                    if entry is not self._entries[0]:
                        self._entries.remove(entry)
                        self._entries.appendleft(entry)
                    self._misses = 0
                    return loss
        self._note_miss(arguments)
        try:
            plan = self._compile(arguments)
        except CompileError:
            if not arguments.has_integer_data:
                raise
            # The function may need real integers, for example to index a Python list.
            arguments = Arguments(args, keywords, self._ids, integers_are_data=False)
            plan = self._compile(arguments)
            self._integers_are_data = False
        loss = plan.run(arguments)
        assert loss is not None, "a new plan fits the call that it was made for"
        return loss

    def _note_miss(self, arguments: Arguments) -> None:
        self._misses += 1
        if self._misses == MISSES_BEFORE_WARNING and self._entries:
            latest = self._entries[0]
            cause = latest.signature == arguments.signature and latest.captured.change()
            warnings.warn(
                f"this step has been compiled {self._misses} times in a row, which is slower than "
                f"not compiling, because {cause or 'a shape or a setting among its arguments'} "
                "keeps changing. Pass what changes as an argument: a float, or an array of one "
                "shape. To look up rows by labels, index a Tensor and not a list.",
                stacklevel=3,
            )

    @collector_paused()  # It would go through a large graph many times, and find nothing to free.
    def _compile(self, arguments: Arguments) -> Plan:
        optimizer = self.optimizer
        if optimizer is not None:
            self._parameters = list(optimizer.params)
            self._ids.update(map(id, self._parameters))
        trial = Trial(self.function, arguments, self._parameters, self._has_aux)
        observer, trace = trial.observer, trial.trace()
        outline = trace.outline()

        ops = {*trace.ops, *(event.action for event in trace.events if event.kind == "op")}
        user_ops = [op for op in ops if op and op.table is USER_OPS]
        has_own_rules = user_ops or self.transform or not _is_built_in(optimizer)
        roots = [self.function, self.transform, *user_ops]
        roots += arguments.settings.objects if arguments.settings else []
        count = len(arguments.arrays) + len(arguments.numbers)

        # Making a plan can run more of the user's code: derivative rules, `update`, the transform.
        # Then we do this once more, so that the guard covers that code too.
        for _ in range(2):
            known = len(observer.watched)
            captured = Reach(roots, observer, self._parameters, optimizer).captured
            del trace  # One graph at a time is enough.
            trace = trial.trace()
            if not trace.matches(outline):
                raise CompileError(not_repeatable("tracing it twice gave two different programs"))
            # The tracer is on so that a rule which reads a node's data is refused too.
            with switch(tracer=trace), np.errstate(all="ignore"):
                make = partial(Plan, trace, count, self._parameters, optimizer, self.transform)
                plan = observer.run(make) if has_own_rules else make()
            if observer.refusal:
                raise observer.refusal
            self._require_no_effects(captured, arguments)
            if len(observer.watched) == known:
                break

        shared = _shared(arguments, captured)
        self._entries.appendleft(Entry(arguments.signature, captured, plan, shared))
        self.compilations += 1
        return plan

    def _require_no_effects(self, captured: Captured, arguments: Arguments) -> None:
        if captured.drew_random_numbers():
            raise CompileError(not_repeatable("it draws from a random generator"))
        if not captured.unchanged():
            raise CompileError(not_repeatable(f"running it changes {captured.change()}"))
        now = Arguments(*arguments.given, arguments.parameters, arguments.integers_are_data)
        if now.signature != arguments.signature:
            raise CompileError(not_repeatable("running it changes one of its arguments"))

    def __str__(self) -> str:
        if not self._entries:
            return f"{self!r}: call it once, and it will have a program to list"
        return listing.text(self._entries[0].plan.program.instructions)

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"<compiled step of {name}>"


def _is_built_in(optimizer: Optimizer | None) -> bool:
    return optimizer is None or (
        origin_of_class(type(optimizer)) is Origin.TRUSTED
        and origin_of(getattr(optimizer.update, "__globals__", {})) is Origin.TRUSTED
    )


def _shared(arguments: Arguments, captured: Captured) -> dict[int, int]:
    """The position and id of each record among the arguments that `captured` holds too."""
    records = arguments.settings.records if arguments.settings else ()
    return {position: key for position, key in enumerate(records) if key in captured.seen}
