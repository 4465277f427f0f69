"""The machine on other processors, and its cache. Each of these builds it anew."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import chainrule
from chainrule.compiler.runtime import host, machine

pytestmark = pytest.mark.slow
TESTS = Path(__file__).parents[1]
#: numba's name and features for a processor, and the bytes in its lines.
PROCESSORS = [("generic", "", 16), ("haswell", "+avx,+avx2,+fma", 32)]


def python(*arguments, cwd=None, **variables):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


@pytest.mark.parametrize("name, features, line", [x for x in PROCESSORS if x[2] <= host.LINE])
def test_on_a_processor_with_shorter_lines(name, features, line, tmp_path):
    target = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    target["NUMBA_CACHE_DIR"] = str(tmp_path)
    found = python("-c", "from chainrule.compiler.runtime import host; print(host.LINE)", **target)
    assert int(found.stdout) == line
    python(
        "-m", "pytest", "-qx", "-pno:cacheprovider", TESTS / "runtime", TESTS / "lower", **target
    )


def test_it_says_when_it_is_built_and_is_built_again_after_a_change_in_any_file(tmp_path):
    package = tmp_path / "chainrule"
    shutil.copytree(Path(chainrule.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    code = "import chainrule as cr; w = cr.Value(-3.0); print(cr.compile(w.abs, params=[w])())"

    def run():
        done = python("-B", "-c", code, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return float(done.stdout), machine.FIRST_USE in done.stderr

    assert [run(), run()] == [(3.0, True), (3.0, False)]
    source = package / "compiler" / "runtime" / "arithmetic.py"
    source.write_text(source.read_text("utf-8").replace("x: abs(x)", "x: abs(x) + 1.0"), "utf-8")
    assert run() == (4.0, True)
