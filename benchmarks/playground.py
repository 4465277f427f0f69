"""How long the playground takes to show its first graph, on loopback, in a new browser each time.

Build the site first: python docs/build.py
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

from harness import duration, row, table, verdict
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1]))
from tests.manual.hosting import SITE, hosted

ROUNDS, TARGET = 5, 5.0


def first_visit(driver, address):
    with driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        tab = browser.new_page()
        start = time.perf_counter()
        tab.goto(address + "playground/")
        tab.frame_locator("#result iframe").locator("#next").wait_for()
        return time.perf_counter() - start


if __name__ == "__main__":
    with hosted() as server, sync_playwright() as driver:
        times = [first_visit(driver, server.address) for _ in range(ROUNDS)]
    size = sum(file.stat().st_size for file in (SITE / "playground").rglob("*") if file.is_file())
    median = statistics.median(times)
    table("Playground", "Median", "Least", "Download", "Target")
    goal = f"≤ {TARGET:g} s: {verdict(median <= TARGET)}"
    row(
        "first visit, to the first graph",
        duration(median),
        duration(min(times)),
        f"{size / 1e6:.0f} MB",
        goal,
    )
