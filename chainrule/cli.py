"""The `chainrule` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import __version__, explain
from ._support.notation import one_line
from .expressions import FUNCTIONS, parse, parse_values

EXAMPLE = 'chainrule explain "tanh(w*x + b)" w=-0.5 x=2 b=1.5 -o neuron.svg'
#: The options of `viz.draw` that every command with a drawing takes.
LOOK = ("style", "direction", "formulas", "legend", "fit", "decimals")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"chainrule: {' '.join(message.split())}\n")


def chosen_look(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in LOOK if (value := getattr(arguments, name)) is not None}


def run_explain(arguments: argparse.Namespace) -> None:
    expression = parse(arguments.expression)
    values = parse_values(" ".join(arguments.values))
    explanation = explain(expression.build(values))
    if arguments.output:
        from . import viz

        stepped = arguments.output.suffix.lower() in (".html", ".gif")
        draw, look = viz.step_through if stepped else viz.draw, chosen_look(arguments)
        if arguments.output.suffix.lower() == ".html":
            look["title"] = " ".join(arguments.expression.split())
        draw(explanation, **look).save(arguments.output)
    print(explanation.table(limit=None))
    if unused := [name for name in values if name not in expression.names]:
        print(f"chainrule: the expression does not use {', '.join(unused)}", file=sys.stderr)
    if arguments.output:
        print(f"Saved {arguments.output}")


def run_worksheet(arguments: argparse.Namespace) -> None:
    from .exercises import write_class_set
    from .exercises.class_sets import read_names

    settings = ("count", "difficulty", "seed", "expression", "format", "paper", "forward")
    paths = write_class_set(
        arguments.output,
        values=parse_values(" ".join(arguments.values)) or None,
        names=read_names(arguments.names) if arguments.names else (),
        separate=arguments.separate,
        **{name: getattr(arguments, name) for name in settings},
        **chosen_look(arguments),
    )
    print(f"Saved {len(paths)} files in {arguments.output}")
    print(
        f'Keep them as they are, for: chainrule mark PATH --set "{arguments.output}" -o grades.csv'
    )


def run_mark(arguments: argparse.Namespace) -> None:
    from .exercises import mark_class

    gradebook = mark_class(arguments.paths, arguments.set)
    files = [row for row in gradebook.rows if row.file]
    marked = [row for row in files if row.report]
    # A file that cannot be read is the student's mistake, but one that is not there is the user's.
    failed = [row for row in files if not (marked and row.file and os.path.lexists(row.file))]
    if marked and arguments.output:
        table, feedback, *earlier = gradebook.save(arguments.output)
        print(f"{gradebook.summary()}\n\nSaved {table}, and each student's feedback in {feedback}")
        for folder in earlier:
            print(f"What they replace is kept in {folder}")
    elif len(marked) == 1 and len(files) == 1 + len(failed):
        print(marked[0].file, marked[0].report, sep="\n")
        for flag in marked[0].flags if arguments.set else []:
            print(f"Flag, {one_line(flag)}")
    elif marked:
        print(f"{gradebook}\n\nAdd -o grades.csv for a gradebook and each student's feedback.")
    if failed:
        more = f"; and {len(failed) - 3} more" * (len(failed) > 3)
        raise ValueError("; ".join(f"{row.file}: {row.flags[-1]}" for row in failed[:3]) + more)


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
    command.add_argument("--style", choices=["formulas", "circuit"], help="of the drawing")
    command.add_argument("--direction", choices=["right", "down"], help="default: what fits")
    for name in ("formulas", "legend"):
        command.add_argument(
            f"--no-{name}",
            dest=name,
            action="store_false",
            default=None,
            help=f"draw without the {name}",
        )
    command.add_argument("--fit", choices=["slide"], help="make the drawing fill a 16:9 slide")
    command.add_argument("--decimals", type=int, metavar="N", help="decimal places in the drawing")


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

    command = commands.add_parser("worksheet", help="write a class set of problems, with keys")
    command.set_defaults(run=run_worksheet)
    command.add_argument("expression", nargs="?", help="your own, in place of a generated one")
    command.add_argument("values", nargs="*", metavar="name=value", help="kept in every variant")
    command.add_argument(
        "-o", "--output", type=Path, default="worksheets", metavar="DIR", help="default: worksheets"
    )
    command.add_argument("--count", type=int, help="variants (default: one for each name, or 30)")
    command.add_argument("--names", metavar="FILE", help="the class list, one name on each line")
    command.add_argument("--separate", action="store_true", help="a PDF file for each page")
    command.add_argument("--difficulty", choices=["easy", "medium", "hard"], default="medium")
    command.add_argument("--seed", type=int, default=0, help="the same seed gives the same set")
    command.add_argument("--format", choices=["pdf", "svg"], default="pdf")
    command.add_argument("--paper", choices=["a4", "letter"], default="a4")
    command.add_argument("--forward", action="store_true", help="ask for the forward pass too")
    add_look(command)

    command = commands.add_parser(
        "mark",
        help="mark filled-in answer forms, and write a gradebook",
        epilog="Example: chainrule mark handed-in --set week-2 -o grades.csv",
    )
    command.set_defaults(run=run_mark)
    command.add_argument(
        "paths", nargs="+", metavar="PATH", help="a form, a folder, or a pattern: forms/*.txt"
    )
    command.add_argument("--set", metavar="DIR", help="the class set to check the forms against")
    command.add_argument(
        "-o", "--output", metavar="FILE", help="the gradebook (.csv); feedback goes beside it"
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
    listed = getattr(arguments, "values", getattr(arguments, "paths", None))
    if rest and (listed is None or any(word[:2] == "--" for word in rest)):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    if listed is not None:
        listed += rest  # Values or paths that came after an option.
    try:
        arguments.run(arguments)
    except (ValueError, OSError, RuntimeError) as error:
        parser.error(str(error))
