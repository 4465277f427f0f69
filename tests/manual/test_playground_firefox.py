"""A short pass over the playground in Firefox, which Playwright cannot drive."""

import math
from urllib.parse import quote

import pytest

from tests.manual.hosting import hosted
from tests.manual.networked import DOWNLOADS, OWN_PAGE

pytestmark = pytest.mark.course


def test_run_step_stop_and_no_network(site, firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def start(program):
        firefox.navigate(f"{site.address}playground/#python={quote(program)}")
        firefox.find_element("xpath", "//p[contains(., 'came from a link')]")
        find("#run").click()

    def printed():
        find("body[data-state=idle]")
        assert find("#error").text == ""
        return find("#output").text.split()

    firefox.navigate(site.address + "playground/#example=first-program")
    assert float(printed()[-1]) == pytest.approx(2 / math.cosh(0.5) ** 2)
    firefox.switch_to_frame(find("#result iframe"))
    find("#last").click()
    assert "1.57" in find("#sentence").text
    firefox.switch_to_frame()

    start("print('looping')\nwhile True: pass")
    find("#output:not([hidden])")
    find("#stop").click()

    with hosted() as elsewhere:
        start(DOWNLOADS.replace("ADDRESSES", repr([elsewhere.address, site.address])))
        assert printed() == ["null", "refused", "refused"]
        start(OWN_PAGE.replace("ADDRESS", elsewhere.address))
        firefox.switch_to_frame(find("#result iframe"))
        assert find("#words").text == "mine"
        assert elsewhere.connections == 0
