"""`step_through`: a drawing, revealed one step at a time.

Every piece of text in a drawing has a *cue*, and every step fires some cues. The page and the
exported frames only compare step numbers; all of the arithmetic was done by `explain`.
"""

from .stepper import Stepper, step_through

__all__ = ["Stepper", "step_through"]
