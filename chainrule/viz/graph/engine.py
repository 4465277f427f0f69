"""Running Graphviz, in a process of its own: its layout cannot be interrupted, and may abort."""

import shutil
import subprocess
import sys

TIME_LIMIT = 60

NO_LIBRARY = 3
PROGRAM = f"""
import sys
try:
    from pygraphviz import AGraph
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit({NO_LIBRARY})
sys.stdout.buffer.write(AGraph(string=sys.stdin.read()).draw(format="plain", prog="dot"))
"""


def heights(source: str) -> dict[str, float]:
    """How far down Graphviz puts each node of a DOT graph, in points."""
    # -P keeps a user's own random.py or re.py, in the current folder, from being imported.
    result = _run([sys.executable, "-P", "-c", PROGRAM], source)
    if result.returncode == NO_LIBRARY:
        dot = shutil.which("dot")
        if dot is None:
            raise RuntimeError(
                f"drawing needs Graphviz, but pygraphviz did not load ({result.stderr.strip()}) "
                "and there is no `dot` on PATH. Install it: on Debian or Ubuntu, "
                "`apt install graphviz`; elsewhere see https://graphviz.org/download/"
            )
        result = _run([dot, "-Tplain"], source)
    if result.returncode:
        raise RuntimeError(f"Graphviz could not lay this graph out: {result.stderr.strip()}")
    rows = (row.split() for row in result.stdout.splitlines() if row.startswith("node "))
    return {row[1]: -72 * float(row[3]) for row in rows}


def _run(command: list[str], source: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=source,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"Graphviz did not lay this graph out in {TIME_LIMIT} s; "
            "draw less of it, with a lower limit=, a coarser level= or focus="
        ) from None
