import re
import subprocess
import sys

import pytest

from tests.examples.programs import FOLDER, NAMES


def test_every_example_is_tested():
    assert sorted(path.stem for path in FOLDER.glob("*.py")) == sorted(NAMES)


@pytest.mark.course
@pytest.mark.parametrize("name", NAMES)
def test_it_runs_as_a_script_and_its_loss_falls(name):
    command = [sys.executable, "-W", "error::RuntimeWarning", FOLDER / f"{name}.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    first, *_, last = map(float, re.findall(r"(?:loss|output) (-?[\d.]+)", printed))
    assert last < first - 0.02 * abs(first)
