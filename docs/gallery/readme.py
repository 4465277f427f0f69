"""The picture that the README's command draws."""

from pathlib import Path

from chainrule.cli import main

picture = Path(__file__).with_suffix(".svg")
main(["explain", "tanh(w*x + b)", "w=-0.5", "x=2", "b=1.5", "-o", str(picture)])
