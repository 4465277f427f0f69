"""Reading the stepper's page as its reader sees it."""

from chainrule import viz

READ = """() => {
  const shown = (node) => node.nodeType === Node.TEXT_NODE ? node.data
    : getComputedStyle(node).visibility === "hidden" ? ""
    : [...node.childNodes].map(shown).join("");
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(`#stage ${selector}`).map((group) =>
    [...group.querySelectorAll("text")].map(shown).join(" ").replace(/ +/g, " ").trim());
  return {
    boxes: texts(".node"), labels: texts(".edge"), lit: texts(".edge.lit"),
    sentence: document.getElementById("sentence").textContent,
    places: all(".node > rect").map((rect) => JSON.stringify(rect.getBoundingClientRect())).join(),
  };
}"""


def stepping(visit, out, options=None, **settings):
    html = viz.step_through(out, **options or {}).html
    return visit(html, reduced_motion="reduce", **settings)


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)
    return page.evaluate(READ)


def view(page):
    return [float(n) for n in page.locator("main > svg").get_attribute("viewBox").split()]
