"""The `chainrule` command."""

import argparse
import glob
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from . import __version__, explain
from .expressions import FUNCTIONS, parse, parse_values

EXAMPLE = 'chainrule explain "tanh(w*x + b)" w=-0.5 x=2 b=1.5 -o neuron.svg'
#: The options of `viz.draw` that every command with a drawing takes.
LOOK = ("style", "direction", "formulas", "legend")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"chainrule: {' '.join(message.split())}\n")


def run_explain(arguments: argparse.Namespace) -> None:
    expression = parse(arguments.expression)
    values = parse_values(" ".join(arguments.values))
    explanation = explain(expression.build(values))
    if arguments.output:
        from . import viz

        stepped = arguments.output.suffix.lower() in (".html", ".gif")
        options = {name: getattr(arguments, name) for name in (*LOOK, "fit", "decimals")}
        (viz.step_through if stepped else viz.draw)(explanation, **options).save(arguments.output)
    print(explanation.table(limit=None))
    if unused := [name for name in values if name not in expression.names]:
        print(f"chainrule: the expression does not use {', '.join(unused)}", file=sys.stderr)
    if arguments.output:
        print(f"Saved {arguments.output}")


def run_worksheet(arguments: argparse.Namespace) -> None:
    from .exercises import write_class_set

    settings = ("count", "difficulty", "seed", "expression", "format", "paper", "forward")
    paths = write_class_set(
        arguments.output,
        values=parse_values(" ".join(arguments.values)) or None,
        **{name: getattr(arguments, name) for name in (*settings, *LOOK)},
    )
    print(f"Saved {len(paths)} files in {arguments.output}")


def matching_paths(pattern: str) -> list[str]:
    """Expand wildcards, which Windows shells leave to the program. Real names come first."""
    pattern = os.path.expanduser(pattern)
    for attempt in glob.escape(pattern), pattern.replace("[", "[[]"), pattern:
        if paths := glob.glob(attempt, recursive=True):
            return sorted(paths)
    return [pattern]  # Opening it reports that there is no such file.


def run_mark(arguments: argparse.Namespace) -> None:
    from .exercises import mark_file

    unread = []
    for path in (path for pattern in arguments.forms for path in matching_paths(pattern)):
        try:
            print(f"{path}\n{mark_file(path)}\n")
        except (ValueError, OSError) as error:  # One bad form should not hold up the class.
            unread.append(str(error))
    if unread:
        raise ValueError("; ".join(unread))


def run_notebooks(arguments: argparse.Namespace) -> None:
    from importlib import metadata

    from ._support.atomic_files import write

    installed = metadata.files("chainrule") or []
    course = sorted(file for file in installed if file.match("notebooks/*.ipynb"))
    if not course:
        raise FileNotFoundError("this installation holds no notebooks; install chainrule again")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for notebook in course:
        target = arguments.folder / notebook.name
        if target.exists():
            print(f"Kept your {target}")
        else:
            write([target], [notebook.read_binary()])
            print(f"Copied {target}")


def add_look(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--style", choices=["formulas", "circuit"], default="formulas", help="of the drawing"
    )
    command.add_argument("--direction", choices=["right", "down"], help="default: what fits")
    for name in ("formulas", "legend"):
        command.add_argument(
            f"--no-{name}", dest=name, action="store_false", help=f"draw without the {name}"
        )


def build_parser() -> Parser:
    parser = Parser(
        prog="chainrule",
        description="Automatic differentiation that shows its work.",
        epilog=f"Try: {EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"chainrule {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser(
        "explain",
        help="differentiate an expression, and show every step",
        epilog=f"Functions: {', '.join(FUNCTIONS)}. Example: {EXAMPLE}",
    )
    command.set_defaults(run=run_explain)
    command.add_argument("expression", help='such as "x^2 * y", or steps: "z = w*x + b; tanh(z)"')
    command.add_argument("values", nargs="*", metavar="name=value", help="one for each variable")
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="draw it (.svg, .png, .pdf, .tex, .dot), or step through it (.html, .gif)",
    )
    add_look(command)
    command.add_argument("--fit", choices=["slide"], help="make the drawing fill a 16:9 slide")
    command.add_argument("--decimals", type=int, metavar="N", help="decimal places in the drawing")

    command = commands.add_parser("worksheet", help="write a class set of problems, with keys")
    command.set_defaults(run=run_worksheet)
    command.add_argument("expression", nargs="?", help="your own, in place of a generated one")
    command.add_argument("values", nargs="*", metavar="name=value", help="kept in every variant")
    command.add_argument(
        "-o", "--output", type=Path, default="worksheets", metavar="DIR", help="default: worksheets"
    )
    command.add_argument("--count", type=int, default=30, help="variants (default: 30)")
    command.add_argument("--difficulty", choices=["easy", "medium", "hard"], default="medium")
    command.add_argument("--seed", type=int, default=0, help="the same seed gives the same set")
    command.add_argument("--format", choices=["pdf", "svg"], default="pdf")
    command.add_argument("--paper", choices=["a4", "letter"], default="a4")
    command.add_argument("--forward", action="store_true", help="ask for the forward pass too")
    add_look(command)

    command = commands.add_parser("mark", help="mark filled-in answer forms")
    command.set_defaults(run=run_mark)
    command.add_argument(
        "forms", nargs="+", metavar="FORM", help="a file, or a pattern: forms/*.txt"
    )

    command = commands.add_parser("notebooks", help="copy the course out; no file is overwritten")
    command.set_defaults(run=run_notebooks)
    command.add_argument("folder", type=Path, metavar="DIR")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows pipes default to one that lacks ∂.
    # argparse would take "-x^2" for an option, unless it has a space in it.
    words = [
        f" {word}" if word[:1] == "-" and word[:2] != "--" and word not in ("-o", "-h") else word
        for word in (sys.argv[1:] if argv is None else argv)
    ]
    parser = build_parser()
    arguments, rest = parser.parse_known_args(words)
    if rest and (not hasattr(arguments, "values") or any(word[:2] == "--" for word in rest)):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    if rest:
        arguments.values += rest  # Values that came after an option.
    try:
        arguments.run(arguments)
    except (ValueError, OSError, RuntimeError) as error:
        parser.error(str(error))
