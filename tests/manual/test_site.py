"""The built manual, in a browser."""

import inspect
import re

import pytest

import chainrule as cr
from tests.manual.hosting import SITE

pytestmark = pytest.mark.course

#: Whatever reaches past the column of text, or needs scrolling to be read.
CUT_OFF = """() => {
  const right = (part) => part.getBoundingClientRect().right;
  const edge = Math.min(right(document.querySelector("article")), innerWidth);
  const scrolls = (part) => part.scrollWidth > part.clientWidth + 1;
  const parts = [...document.querySelectorAll("article :is(table, td, img, .doc-signature code)")];
  return [
    ...parts.filter((part) => right(part) > edge + 1 || scrolls(part) || part.naturalWidth === 0),
    ...[document.documentElement].filter(scrolls),
  ].map((part) => `${part.tagName} ${part.src ?? part.textContent.trim().slice(0, 40)}`);
}"""
SIGNATURES = """() => [...document.querySelectorAll("h2.doc-heading")].map((heading) => [
  heading.textContent.replace("¶", "").trim(),
  heading.parentElement.querySelector(":scope > .doc-signature")?.textContent,
  heading.parentElement.querySelector(":scope > .doc-contents > p")?.textContent,
])"""


def public_names():
    """From each name as users write it, such as `nn.data.moons`, to the thing itself."""
    found, modules = {}, [("cr", cr), *((name, getattr(cr, name)) for name in cr._PACKAGES)]
    for prefix, module in modules:
        for name in module.__all__:
            if inspect.ismodule(member := getattr(module, name)):
                modules.append((f"{prefix}.{name}", member))
            else:
                found[f"{prefix}.{name}"] = member
    return found


def pages(pattern="**/*.html"):
    found = [path.relative_to(SITE).as_posix() for path in sorted(SITE.glob(pattern))]
    return [page for page in found if page not in ("404.html", "playground/index.html")]


@pytest.mark.parametrize("size", [(1280, 720), (390, 844)], ids=["laptop", "phone"])
def test_nothing_is_cut_off_and_no_request_leaves_the_site(site, new_tab, size):
    tab, cut_off, tables = new_tab(*size), {}, 0
    for page in pages():
        tab.goto(site.address + page)
        tables += tab.locator("article table").count()
        if parts := tab.evaluate(CUT_OFF):
            cut_off[page] = parts
    assert tables > 50
    assert cut_off == {}
    assert tab.faults == []


def test_every_page_is_in_the_navigation(site, new_tab):
    tab = new_tab()
    tab.goto(site.address + "tour.html")
    links = tab.locator(".md-sidebar--primary a").evaluate_all("all => all.map((a) => a.href)")
    assert [page for page in pages() if site.address + page not in links] == []


def test_every_public_name_has_its_signature_and_a_description(site, new_tab):
    tab, shown = new_tab(), {}
    for page in pages("api/*.html"):
        tab.goto(site.address + page)
        shown |= {name: rest for name, *rest in tab.evaluate(SIGNATURES)}
    names = public_names()
    assert sorted(shown) == sorted(names)
    for name, member in names.items():
        signature, description = shown[name]
        assert description, name
        assert signature.strip().startswith(f"{name.rpartition('.')[2]}("), name
        if not (inspect.isclass(member) and issubclass(member, Exception)):
            written = re.findall(r"[(,]\s*\**(\w+)(?=[=,)])", signature)
            wanted = list(inspect.signature(member).parameters)
            assert [word for word in written if word in wanted] == wanted, name


def test_a_list_of_arguments_is_a_list(site, new_tab):
    tab = new_tab()
    for page in pages("api/*.html"):
        tab.goto(site.address + page)
        assert "Args:" not in tab.inner_text("article"), page
    tab.goto(site.address + "api/drawing.html")
    assert tab.locator("li", has_text=re.compile(r"^\s*decimals\s+–")).count() >= 1


def finds(tab, words, title):
    """Whether a result with that title is among the first five."""
    from playwright.sync_api import TimeoutError

    results = tab.get_by_role("option")
    tab.get_by_role("combobox").fill("")
    results.first.wait_for(state="detached")
    tab.get_by_role("combobox").fill(words)
    try:
        titles = tab.locator("[role=listbox] > :nth-child(-n+5) h2")
        titles.filter(has_text=re.compile(f"^{re.escape(title)}$")).first.wait_for(timeout=30_000)
    except TimeoutError:
        return False
    return True


def test_a_search_for_a_public_name_finds_it(site, new_tab):
    tab = new_tab()
    tab.goto(site.address + "api/plots.html")
    tab.mouse.wheel(0, 3000)
    button = tab.locator(".md-search__button")
    assert 0 <= button.bounding_box()["y"] < 100  # It stays in view.
    button.click()
    assert [name for name in public_names() if not finds(tab, name, name)] == []
    assert finds(tab, "nn.save", "Saving and loading")
    assert finds(tab, "gradcheck", "cr.gradcheck")
    assert tab.faults == []
