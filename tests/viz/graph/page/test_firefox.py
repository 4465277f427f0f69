"""A short pass over the stepper in Debian's Firefox, which Playwright cannot drive."""

import time

import pytest

from chainrule import viz
from tests.viz.graph import examples

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(firefox, tmp_path):
    firefox.set_window_rect(width=1280, height=860)

    def find(selector):
        return firefox.find_element("css selector", selector)

    def show(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        firefox.navigate((tmp_path / "page.html").as_uri())
        return find

    return show


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_stepping_editing_guessing_and_inspecting(firefox, opened):
    from marionette_driver.keys import Keys

    find = opened(viz.step_through(examples.fan_out()).html)
    find("#next").click()
    find("#stage").send_keys(Keys.ARROW_RIGHT)
    assert find("#sentence").text == "Compute v = u + x = 9 + 3 = 12."

    find("#vary").click()
    field = find("[aria-label='Value of x']")
    field.send_keys(Keys.BACK_SPACE * 5 + "-1/2")
    assert find("#sentence").text == "Compute v = u + x = 0.25 − 0.5 = −0.25."
    field.send_keys(Keys.BACK_SPACE * 5 + "1")
    find(".training button").click()
    assert (find(".result b").text, field.get_property("value")) == ("−0.96", "−0.8")
    assert find(".plot svg").rect["height"] > 50

    find("#ask").click()
    find("input.asked").send_keys("-0.16" + Keys.ENTER)
    assert find("#verdict").text == "Right: −0.16."
    find("#ask").click()
    find("#last").click()
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.click(find(".node[aria-label='x']")).perform()
    assert "Their sum: −9.6 + 6 = −3.6" in find("#paths").get_property("textContent")
    eventually(lambda: "−3.6" in find("#inspector").text)


def test_the_page_unpacks_in_a_notebooks_frame(firefox, opened):
    output = viz.step_through(examples.fan_out())._repr_html_()
    find = opened(f'<!doctype html><meta charset="utf-8">{output}')
    firefox.switch_to_frame(find("iframe"))
    eventually(lambda: find("#count").text == "1 / 10")
    find("#next").click()
    assert find("#sentence").text == "Compute u = x² = 3² = 9."
