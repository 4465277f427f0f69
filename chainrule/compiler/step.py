"""`Step`: a compiled training step, which keeps a plan for each situation that it has met."""

import threading
import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..autograd import trees
from ..autograd.modes import state, switch, switched
from ..autograd.ops.kinds import USER_OPS
from . import listing
from .arguments import Arguments
from .captured import Captured
from .errors import CompileError
from .plan import Plan, Transform
from .reach import Opaque
from .trial import Trial, differs

#: Plans are kept for this many situations, and the one that was used longest ago goes first.
MOST_PLANS = 32
#: A step that has had to compile this many calls running is slower than eager code.
PATIENCE = 12


@dataclass(eq=False, slots=True)
class Entry:
    signature: Any
    captured: Captured
    plan: Plan


class Step(Opaque):
    """`step(*batch)` clears the gradients, runs forward and backward, updates, and gives the loss.

    `print(step)` lists the program of the latest call. `compilations` counts the programs made.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        parameters: list[Any],
        optimizer: Any,
        transform: Transform | None,
    ) -> None:
        self.function, self.optimizer, self.transform = function, optimizer, transform
        self.compilations = 0
        self._parameters, self._ids = parameters, set(map(id, parameters))
        self._entries: deque[Entry] = deque(maxlen=MOST_PLANS)  # The latest is first.
        self._misses = 0
        self._lock = threading.RLock()  # A program has one set of temporaries.

    def __call__(self, *args: Any, **keywords: Any) -> float:
        if switched and (not state.recording or state.lines is not None or state.tracer):
            raise CompileError(
                "a compiled step cannot run under no_grad or detect_anomaly, or inside a function "
                "that is being compiled; call the loss function itself there"
            )
        arguments = Arguments(args, keywords, self._ids)
        with self._lock:
            for entry in self._entries:
                if entry.signature == arguments.signature and entry.captured.unchanged():
                    loss = entry.plan.run(arguments)
                    if loss is not None:
                        if entry is not self._entries[0]:
                            self._entries.remove(entry)
                            self._entries.appendleft(entry)
                        self._misses = 0
                        return loss
            self._note_miss(arguments)
            plan = self._compile(arguments)
            loss = plan.run(arguments)
            assert loss is not None, "a new plan fits the call that it was made for"
            return loss

    def _note_miss(self, arguments: Arguments) -> None:
        self._misses += 1
        if self._misses == PATIENCE and self._entries:
            latest = self._entries[0]
            cause = latest.signature == arguments.signature and latest.captured.change()
            warnings.warn(
                f"this step has been compiled {PATIENCE} times running, which is slower than not "
                f"compiling, because {cause or 'a shape or a setting among its arguments'} keeps "
                "changing. Pass what changes as an argument: a float, or an array of one shape.",
                stacklevel=3,
            )

    def _compile(self, arguments: Arguments) -> Plan:
        optimizer = self.optimizer
        if optimizer is not None:
            self._parameters = list(optimizer.params)
            self._ids.update(map(id, self._parameters))
        trial = Trial(self.function, arguments, self._parameters)
        trace = trial.trace()
        outline = trace.outline()

        ops = {*trace.ops, *(event.action for event in trace.events if event.kind == "op")}
        roots = [self.function, self.transform, optimizer]
        roots += [op for op in ops if op and op.table is USER_OPS]
        roots += trees.leaves(arguments.rebuilt(lambda item, data: item if data is None else None))
        captured = Captured(roots, self._parameters, optimizer)

        del trace  # One graph at a time is enough.
        trace = trial.trace()
        if not trace.matches(outline):
            raise differs("tracing it twice gave two different programs")
        with switch(tracer=trace):  # So that a rule which reads a node's data is refused too.
            count = len(arguments.arrays) + len(arguments.numbers)
            plan = Plan(trace, count, self._parameters, optimizer, self.transform)
        if captured.drew_random_numbers():
            raise differs("it draws from a random generator")
        if captured.iterators and "next" in captured.names:
            raise differs(f"it can take the next item of {captured.iterators[0]}")
        if not captured.unchanged():
            raise differs(f"running it changes {captured.change()}")
        self._entries.appendleft(Entry(arguments.signature, captured, plan))
        self.compilations += 1
        return plan

    def __str__(self) -> str:
        if not self._entries:
            return f"{self!r}: call it once, and it will have a program to list"
        return listing.text(self._entries[0].plan.program.instructions)

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"<compiled step of {name}>"
