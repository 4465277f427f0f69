"""SVG, HTML and LaTeX need no library but NumPy."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys

class OnlyNumPy:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] in BLOCKED:
            raise ModuleNotFoundError(name)

BLOCKED = {"safetensors", "PIL", "matplotlib", "scipy", "tqdm", "graphviz", "numba", "fontTools"}
sys.meta_path.insert(0, OnlyNumPy())

import numpy as np
import chainrule as cr
from chainrule import cli, nn, viz

scalar = nn.mse([nn.MLP(2, [2, 1])([1.0, 2.0])], [1.0])
layers = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
arrays = nn.cross_entropy(layers(np.ones((5, 4))), np.zeros(5, int))
for loss in (scalar, arrays):
    loss.backward()
    assert "∇" in viz.draw(loss).svg and "<svg" in viz.step_through(loss).html
    assert "Backward" in cr.explain(loss)._repr_html_()
for name in ("a.svg", "a.html", "a.tex"):
    assert not cli.main(["explain", "tanh(w*x)", "w=1", "x=2", "-o", f"{sys.argv[1]}/{name}"])
"""


def test_drawing_and_stepping_with_every_other_library_blocked(tmp_path):
    command = [sys.executable, "-X", "utf8", "-c", PROGRAM, tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "a.svg", "a.tex"]
