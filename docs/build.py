"""Build the manual and its playground into site/. It needs Node.js, with npm."""

import argparse
import base64
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import chainrule as cr
from chainrule import viz

DOCS = Path(__file__).resolve().parent
ROOT, PLAYGROUND = DOCS.parent, DOCS / "playground"
SITE = ROOT / "site"

#: The browser's Python, as pip names it. It goes with the version of Pyodide in package.json.
BROWSER = ["--python-version", "3.14", "--platform", "pyemscripten_2026_0_wasm32"]
PYODIDE_FILES = ["pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"]
NOT_FOR_RUNNING = shutil.ignore_patterns(
    "__pycache__", "bin", "f2py", "include", "tests", "*.a", "*.pyi", "*_tests.*.so"
)


def call(program: str, *arguments: str | Path) -> None:
    if not (found := shutil.which(program)):
        sys.exit(f"The playground is built with {program}. Install Node.js, which has it.")
    if subprocess.run([found, *arguments], cwd=ROOT, check=False).returncode:
        sys.exit(f"This failed: {program} {' '.join(map(str, arguments))}")


def build_manual() -> None:
    call(sys.executable, "-m", "zensical", "build", "--strict", "--clean")


def build_playground(target: Path) -> None:
    """Write all that the page loads: its scripts, Pyodide, and the packages that run on it."""
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    call("npm", "install", "--no-audit", "--no-fund", "--no-save", "--loglevel=error")
    call("npm", "run", "--silent", "bundle", "--", f"--outdir={target}")
    for name in PYODIDE_FILES:
        shutil.copy(ROOT / "node_modules" / "pyodide" / name, target)
    # Bundling drops the editor's copyright notices, which its licence says to keep.
    makers = [ROOT / "node_modules" / name for name in ("@codemirror", "@lezer")]
    notices = {file.read_bytes() for maker in makers for file in maker.glob("*/LICENSE")}
    (target / "editor-licences.txt").write_bytes(b"\n".join(sorted(notices)))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        gather_packages(scratch / "wheels", scratch / "packages")
        call("node", PLAYGROUND / "precompile.js", scratch)
        add_to_zip(target / "packages.zip", scratch / "packages")
        add_to_zip(target / "python_stdlib.zip", scratch / "standard")
    catalogue = {"examples": list(examples()), "scripts": stepper_scripts()}
    (target / "catalogue.json").write_text(json.dumps(catalogue), encoding="utf-8")


def gather_packages(wheels: Path, packages: Path) -> None:
    """The browser's site-packages: the pinned wheels, this checkout's chainrule, and the runner."""
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", *BROWSER]
    pins = PLAYGROUND / "requirements.txt"
    call(sys.executable, "-m", "pip", "install", *options, "--target", wheels, "-r", pins)
    shutil.copytree(wheels, packages, ignore=NOT_FOR_RUNNING)
    shutil.copytree(ROOT / "chainrule", packages / "chainrule", ignore=NOT_FOR_RUNNING)
    shutil.copy(PLAYGROUND / "runner.py", packages)
    (packages / "scipy").mkdir()
    shutil.copy(PLAYGROUND / "scipy_special.py", packages / "scipy" / "special.py")


def add_to_zip(archive: Path, folder: Path) -> None:
    with ZipFile(archive, "a", ZIP_DEFLATED) as opened:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                opened.write(file, file.relative_to(folder))


def examples() -> Iterator[dict[str, object]]:
    listed = tomllib.loads((PLAYGROUND / "examples.toml").read_text(encoding="utf-8"))
    for name, contents in listed.items():
        if file := contents.pop("file", None):
            program = (ROOT / "examples" / file).read_text(encoding="utf-8")
            contents["python"] = program.partition("if __name__")[0] + contents["python"] + "\n"
        title = contents.pop("title")
        yield {"name": name, "title": title, "contents": {"style": "formulas", **contents}}


def stepper_scripts() -> list[str]:
    """The hashes of the stepper's scripts. No other script may run in the result's frame."""
    graphs = cr.Value(1.0).tanh(), cr.Tensor([1.0, 2.0]).sum()
    pages = "".join(viz.step_through(out).html for out in graphs)
    scripts = re.findall(r"<script(?![^>]*json)[^>]*>(.*?)</script>", pages, re.S)
    digests = {hashlib.sha256(script.encode()).digest() for script in scripts}
    return sorted(f"sha256-{base64.b64encode(digest).decode()}" for digest in digests)


def serve(port: int) -> None:
    handler = partial(SimpleHTTPRequestHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        print(f"The manual is at http://127.0.0.1:{server.server_port}/. Ctrl+C stops the server.")
        server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--serve", nargs="?", const=8000, type=int, metavar="PORT", help="then serve it locally"
    )
    arguments = parser.parse_args()
    build_manual()
    build_playground(SITE / "playground" / "built")
    print(f"Built {SITE}")
    if arguments.serve is not None:
        serve(arguments.serve)


if __name__ == "__main__":
    main()
