"""The stepper's page with its inspector: the time to build it, its size, and the time to open it.

"Opens" runs from the request for the file to the first painted frame. "First weight" runs from
typing a weight's name to the frame that shows its sum, and so includes unpacking the page's data.
It needs Playwright, and Chromium on the PATH.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import harness
import numpy as np
from harness import duration, main, picked, row, table
from playwright.sync_api import sync_playwright

import chainrule as cr
from chainrule import nn, viz

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.examples import programs

PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
OPENED = f"async () => {{ {PAINTED} return performance.now() / 1000; }}"
FOUND = f"""async (name) => {{
  const [field, start] = [document.querySelector("#search input"), performance.now()];
  const until = async (selector) => {{ while (!document.querySelector(selector)) {{ {PAINTED} }} }};
  field.value = name;
  field.focus();
  await until("#found [role=option]");
  document.querySelector("#found [role=option]").click();
  await until("#inspector .numbers");
  {PAINTED}
  return (performance.now() - start) / 1000;
}}"""


def neuron():
    w, x, b = cr.Value(-0.5, label="w"), cr.Value(2.0, label="x"), cr.Value(1.5, label="b")
    return (w * x + b).tanh(), w


def network(points):
    nn.seed(0)
    model, (x, y) = nn.MLP(2, [16, 16, 1]), nn.data.moons(points)
    return nn.mse([model(point) for point in x], y), model.layers[1].neurons[0].w[0]


def wide_layers():
    nn.seed(0)
    model = nn.Sequential(nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 10))
    x = np.random.default_rng(0).normal(size=(2000, 784))
    return nn.cross_entropy(model(x), np.arange(2000) % 10), model.parameters()[0]


def course_program(name):
    _program = programs.load(name)  # `watch` takes no names from a variable with an underscore.
    with cr.watch():
        loss = _program.loss()
    return loss, _program.parameters[0]


def report(heading, cases):
    table(heading, "Nodes", "Builds", "File", "In a notebook", "Opens", "First weight")
    repeats = 1 if harness.options.quick else 3
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        path = Path(folder) / "page.html"
        for title, make in cases.items():
            if not picked(title, harness.options.only):
                continue
            (loss, weight), times = make(), []
            explanation = cr.explain(loss)
            for _ in range(repeats):
                start = time.perf_counter()
                stepper = viz.step_through(loss)
                stepper.save(path)
                built = time.perf_counter() - start
                page = browser.new_page(viewport={"width": 1280, "height": 720})
                page.goto(path.as_uri())
                opened = page.evaluate(OPENED)
                times.append((built, opened, page.evaluate(FOUND, explanation.name(weight))))
                page.close()
            built, opened, found = map(duration, np.min(times, axis=0))
            sizes = path.stat().st_size, len(stepper._repr_html_().encode())
            kilobytes = (f"{size / 1000:,.0f} kB" for size in sizes)
            row(title, f"{len(explanation.nodes):,}", built, *kilobytes, opened, found)


def classroom():
    report("Graph", {"one neuron": neuron, "2-16-16-1, 100 points": lambda: network(100)})


def course():
    report("Program", {name: lambda name=name: course_program(name) for name in programs.NAMES})


def too_large():
    cases = {
        "2-16-16-1, 4,000 points": lambda: network(4000),
        "784-1024-10, batch 2,000": wide_layers,
    }
    report("Above the limits", cases)


if __name__ == "__main__":
    main({"classroom": classroom, "course": course, "too-large": too_large}, __doc__)
