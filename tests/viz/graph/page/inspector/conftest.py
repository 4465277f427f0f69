import json
import re
from pathlib import Path

import pytest

from chainrule.viz.graph import page as package

MODULES = "tables", "graph", "groups", "terms", "zeros", "tiling"
#: Playwright answers for this address itself, so no request leaves the browser.
ORIGIN = "http://modules.invalid"


@pytest.fixture
def modules(browser):
    """Loads a stepper's data with the inspector's modules, and returns a way to call them.

    `call(body, argument)` runs the body of a function that has their exports in scope.
    """
    page = browser.new_page()
    folder = Path(package.__file__).parent
    page.route(
        f"{ORIGIN}/**/*.js",
        lambda route: route.fulfill(
            path=folder / route.request.url.removeprefix(f"{ORIGIN}/"),
            content_type="text/javascript",
        ),
    )

    def loaded(stepper):
        data = re.search('<script id="data".*?</script>', stepper.html, re.DOTALL)[0]
        html = f'<meta charset="utf-8">{data}'
        page.route(f"{ORIGIN}/", lambda route: route.fulfill(body=html, content_type="text/html"))
        page.goto(f"{ORIGIN}/")
        names = page.evaluate(
            """async (names) => {
              const found = await Promise.all(names.map((x) => import(`./inspector/${x}.js`)));
              window.all = Object.assign({}, ...found);
              await all.load();
              return Object.keys(all);
            }""",
            MODULES,
        )
        scope = f"const {{{', '.join(names)}}} = all;"

        def call(body, given=None):
            # JSON is far quicker than Playwright's own way. It writes inf and nan as null.
            run = f"(given) => {{ {scope} {body} }}"
            text = f"(text) => JSON.stringify(({run})(JSON.parse(text)))"
            return json.loads(page.evaluate(text, json.dumps(given)))

        return call

    yield loaded
    page.close()
