"""Pictures of a computation graph.

    explain ─ folding ─ captions ─ scene ─ layout ─ picture ─ svg, figure
              which     what they          where    shapes    files
              boxes     say                         and text

Graphviz only orders and spaces the boxes. It never sees a label, so no text can upset it.
"""

from .drawing import Drawing, draw

__all__ = ["Drawing", "draw"]
