"""How long the stepper's page takes to follow an edit or a step, in Chromium.

Each time runs from the event to the end of layout. The last column is the time from frame to
frame while a slider is dragged, which includes painting; it cannot be under 16.7 ms.
"""

import random
import shutil
import statistics

from harness import duration, row, table
from playwright.sync_api import sync_playwright

import chainrule as cr
from chainrule import nn, viz

MEASURE = """async (times) => {
  const frame = () => new Promise(requestAnimationFrame);
  const timed = async (selector, value) => {
    const [slider, work, frames] = [document.querySelector(selector), [], []];
    for (let i = 0; i < times; i++) {
      frames.push(await frame());
      const start = performance.now();
      slider.value = value(i, slider);
      slider.dispatchEvent(new Event("input"));
      document.querySelector("#stage > svg").getBBox();
      work.push(performance.now() - start);
    }
    return [work, frames.slice(1).map((time, i) => time - frames[i])];
  };
  const [edits, frames] = await timed(".inputs [type=range]", (i) => 11 + i);
  const [steps] = await timed("#slider", (i, slider) => slider.max - 1 - i);
  return [edits, steps, frames];
}"""


def tangle(nodes):
    """Every node depends on the first input, so an edit changes every number."""
    rng = random.Random(0)
    x, w, b = cr.Value(0.3, "x"), cr.Value(0.9, "w"), cr.Value(0.1, "b")
    made = [x, x * w, x * w + b]
    while len(cr.explain(made[-1]).nodes) < nodes:
        last, other = made[-1], rng.choice(made[-3:-1])
        made.append(rng.choice([last.sin(), last + other, last * other.cos(), last.tanh()]))
    return made[-1]


def network(widths, points):
    nn.seed(0)
    model = nn.MLP(2, widths, activation="tanh")
    xs, ys = nn.data.moons(max(points, 2), rng=0)
    return nn.mse([model(x) for x in xs.tolist()[:points]], ys.tolist()[:points])


GRAPHS = {
    "a 2-2-1 network on 4 points": lambda: network([2, 1], 4),
    "a formula of 200 nodes": lambda: tangle(200),
    "a 2-9-11-1 network of 200 nodes": lambda: network([9, 11, 1], 1),
    "a 2-16-16-1 network on 100 points": lambda: network([16, 16, 1], 100),
}

if __name__ == "__main__":
    table("Page", "An edit", "A step", "A frame while dragging")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for title, graph in GRAPHS.items():
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.set_content(viz.step_through(graph()).html)
            page.locator("#vary").click()
            times = page.evaluate(MEASURE, 40)
            row(title, *(duration(statistics.median(each) / 1000) for each in times))
            page.close()
