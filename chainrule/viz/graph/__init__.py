"""Pictures of a computation graph.

explain ─ folding ─ captions ─ scene ─ layout ─ picture ─ svg, figure
          which     what they          where    shapes    files
          boxes     say                         and text
"""

from .drawing import Drawing, draw
from .page import Stepper, step_through

__all__ = ["Drawing", "Stepper", "draw", "step_through"]
