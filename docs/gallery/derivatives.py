"""A gradient is a graph of its own: `python docs/gallery/derivatives.py`."""

from pathlib import Path

import chainrule as cr
from chainrule import viz

slope = cr.grad(lambda x: cr.sin(x**2))(cr.Value(1.5, label="x"))
slope.label = "f′"
title = "The slope of f = sin(x²) is a graph, and its backward pass gives f″"
viz.draw(slope, title=title).save(Path(__file__).with_name("gradient-graph.png"))
