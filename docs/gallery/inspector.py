"""A screenshot of the inspector, on the graph of its manual page. It needs Chromium."""

import shutil
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import chainrule as cr
from chainrule import nn, viz

rng = np.random.default_rng(0)
with cr.watch():
    x = rng.normal(size=(4, 2))
    W1, W2 = cr.Tensor(rng.normal(size=(2, 5))), cr.Tensor(rng.normal(size=(5, 3)))
    z = x @ W1
    h = z.relu()
    loss = nn.cross_entropy(h @ W2, [0, 1, 2, 0])

with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1100, "height": 600}, reduced_motion="reduce")
    page.set_content(viz.step_through(loss).html)
    page.get_by_role("combobox").fill("W1[0, 2]")
    page.get_by_role("option").first.click()
    page.locator("#work").screenshot(path=Path(__file__).with_name("graph-inspector.png"))
