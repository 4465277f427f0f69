"""How long the playground takes to show its first graph, on loopback, in a new browser each time.

Build the site first: python docs/build.py
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

from harness import duration, row, table
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1]))
from tests.manual.hosting import SITE, hosted

ROUNDS = 5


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
    table("Playground", "Median", "Least", "Download")
    median, least = duration(statistics.median(times)), duration(min(times))
    row("a first visit, until the first graph", median, least, f"{size / 1e6:.0f} MB")
