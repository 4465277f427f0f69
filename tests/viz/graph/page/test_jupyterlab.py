"""The stepper inside a real JupyterLab, started for this test on localhost."""

import json
import os
import subprocess
import sys
import time

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
nbformat = pytest.importorskip("nbformat")

CELLS = [
    "import chainrule as cr\nfrom chainrule import viz\nx = cr.Value(3.0, label='x')",
    "viz.step_through(x * x + x)",
]
PATIENCE = 90  # Seconds.


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab that serves `tmp_path`, and keeps all of its state there."""
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    command = [
        *(
            sys.executable,
            "-m",
            "jupyterlab",
            "--no-browser",
            "--allow-root",
            "--expose-app-in-browser",
        ),
        *("--ip=127.0.0.1", "--port=0", f"--notebook-dir={tmp_path}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    state = tmp_path / ".state"
    server = subprocess.Popen(command, env={**os.environ, **dict.fromkeys(folders, str(state))})
    try:
        deadline = time.monotonic() + PATIENCE
        while not list(state.glob("jpserver-*.html")):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        about = json.loads(next(state.glob("jpserver-*.json")).read_text(encoding="utf-8"))
        yield lambda name: f"{about['url']}lab/tree/{name}?token={about['token']}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.course
def test_a_picture_while_untrusted_and_a_stepper_once_run(browser, lab, tmp_path):
    from nbclient import NotebookClient

    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(NotebookClient(notebook).execute(), tmp_path / "lesson.ipynb")

    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(lab("lesson.ipynb"))
    output, patience = page.locator(".jp-OutputArea-output"), PATIENCE * 1000
    expect(output.get_by_alt_text("The computation graph of y")).to_be_visible(timeout=patience)
    expect(output.locator("iframe")).to_have_count(0)

    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.sessionContext?.isReady", timeout=patience
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    frame = output.frame_locator("iframe")
    frame.get_by_label("Next step").click(timeout=patience)
    page.keyboard.press("ArrowRight")
    expect(frame.locator("#sentence")).to_have_text("Compute y = u + x = 9 + 3 = 12.")
    frame.locator("#vary").click()
    frame.get_by_label("Value of x").fill("4")
    expect(frame.locator("#sentence")).to_have_text("Compute y = u + x = 16 + 4 = 20.")

    # Escape goes back to the notebook, where the up arrow then picks the cell above.
    active = "jupyterapp.shell.currentWidget.content.activeCellIndex"
    page.keyboard.press("Escape")
    page.wait_for_function(f"{active} === 1 && document.activeElement.matches('.jp-Cell')")
    page.keyboard.press("ArrowUp")
    page.wait_for_function(f"{active} === 0")

    frame.get_by_label("Next step").click()
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-InputPrompt").nth(1)).to_have_text("[3]:", timeout=patience)
    expect(frame.locator("#count")).to_contain_text("1 / ")
    frame.get_by_label("Next step").click()
    page.keyboard.press("f")
    expect(page.locator("iframe:fullscreen")).to_have_count(1)
