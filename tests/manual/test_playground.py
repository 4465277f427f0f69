"""The playground, in a browser, with the real package on Pyodide."""

import json
import re
import tomllib
from urllib.parse import quote

import pytest

from chainrule import viz
from chainrule.expressions import parse
from tests.manual.hosting import SITE, hosted
from tests.manual.networked import DOWNLOADS, OWN_PAGE

pytestmark = pytest.mark.course

IMPORTS = "import numpy as np, chainrule as cr\nfrom chainrule import nn, viz\n"


@pytest.fixture(scope="module")
def shared_tab(site, new_tab):
    tab = new_tab()
    tab.goto(site.address + "playground/")
    settle(tab)
    return tab


@pytest.fixture
def tab(shared_tab):
    """One tab serves most tests, since Python takes seconds to start."""
    shared_tab.faults.clear()
    yield shared_tab
    assert shared_tab.faults == []


def settle(tab):
    tab.wait_for_selector("body[data-state=idle]")


def follow(tab, link):
    """Go to a link, and return when the page has read it."""
    tab.evaluate(
        """(link) => new Promise((done) => {
          history.replaceState(null, "", "#");
          addEventListener("hashchange", done, { once: true });
          location.hash = link;
        })""",
        link,
    )
    settle(tab)


def start(tab, program):
    follow(tab, f"python={quote(program)}")
    tab.click("#run")


def run(tab, program):
    """What the program printed, and its error."""
    start(tab, program)
    settle(tab)
    return tab.text_content("#output"), tab.text_content("#error")


def stepper(tab):
    """The result's frame, once its script has started."""
    frame = tab.frame_locator("#result iframe")
    frame.locator("#next").wait_for()
    return frame


def last_picture(tab):
    frame = stepper(tab)
    frame.locator("#last").click()
    return frame.locator("#stage").text_content()


def texts(html):
    return re.findall(r"<text.*?</text>", html, re.S)


def test_an_expression_gives_the_picture_that_native_python_gives(tab):
    text = "p = σ(w·x + b); -log(p) + x²"
    follow(tab, "example=neuron")
    tab.fill("#expression", text)
    tab.fill("#values", "w = -0,5  x=2, b=1/4")
    tab.press("#expression", "Enter")
    settle(tab)
    native = viz.step_through(parse(text).build({"w": -0.5, "x": 2, "b": 0.25}), title=text).html
    assert texts(tab.get_attribute("#result iframe", "srcdoc")) == texts(native) != []
    frame = stepper(tab)
    frame.locator("#next").click()
    assert "w·x" in frame.locator("#sentence").inner_text()


def test_what_if_and_the_inspector_work_in_the_frame(tab):
    follow(tab, "expression=w*x^2&values=w=1,x=3")
    frame = stepper(tab)
    frame.locator("#last").click()
    frame.locator("#vary").click()
    field = frame.locator("#what-if input:not([type=range], [type=checkbox], [type=search])").first
    field.fill("7")
    field.press("Enter")
    frame.locator("#sentence", has_text="= 42").wait_for()  # 2·w·x
    follow(tab, "example=tensors")
    frame = stepper(tab)
    frame.locator("#last").click()
    frame.locator("#stage .node", has_text="0.7").first.click()
    assert "W" in frame.locator("#inspector:not([hidden])").inner_text()


def test_a_new_variable_gets_a_value_and_a_slip_gets_its_cause(tab):
    follow(tab, "expression=x*y+x&values=x=3")
    assert tab.input_value("#expression") == "x*y+x"
    assert tab.input_value("#values") == "x=3 y=1"
    assert "y had no value" in tab.inner_text("#status")
    follow(tab, "expression=wx&values=w=1,x=2")
    assert "a product needs *" in tab.inner_text("#error")
    follow(tab, "expression=x=2;x*3")
    assert "under Values" in tab.inner_text("#error")
    follow(tab, "expression=import numpy")
    assert "Choose Python" in tab.inner_text("#error")
    follow(tab, "expression=__import__('os').getcwd()")
    assert tab.inner_text("#error")
    follow(tab, "expression=%E0%A4%&style=none&x")
    assert tab.inner_text("#error")


def test_every_example_runs_and_can_be_stepped_through(tab):
    source = SITE.parent / "docs" / "playground" / "examples.toml"
    for name in tomllib.loads(source.read_text(encoding="utf-8")):
        tab.evaluate("document.body.dataset.state = ''")
        tab.select_option("#examples", name)
        settle(tab)
        assert tab.text_content("#error") == "", name
        assert "Warning" not in tab.text_content("#output"), name
        assert "∇" in last_picture(tab) or tab.input_value("#style") == "circuit", name


NUMBERS = """
import json
nn.seed(0)
points, labels = nn.data.moons(40)
model = nn.Sequential(nn.Linear(2, 8), nn.GELU(), nn.BatchNorm1d(8), nn.Linear(8, 2))
history = nn.fit(model, points, labels, epochs=3, progress=False)
A = cr.Tensor([[2.0, 1.0], [0.5, 3.0]])
cr.erf(cr.solve(A, A[np.array([1, 1])]) / 3).sum().backward()
cr.gradcheck(lambda x: cr.softmax(x)[0], [1.0, 2.0])
numbers = [*history.loss, *A.grad.ravel(), cr.grad(cr.grad(cr.gelu))(0.3)]
"""


def test_networks_and_tensors_give_the_numbers_of_native_python(tab):
    exec(IMPORTS + NUMBERS, native := {})
    printed, error = run(tab, IMPORTS + NUMBERS + "print(json.dumps(numbers))")
    assert error == ""
    assert json.loads(printed) == pytest.approx(native["numbers"], rel=1e-9)


def test_the_picture_has_the_names_of_the_program_and_none_of_a_library(tab):
    program = """
def neuron(signal):
    return (gain * signal).tanh()
gain = cr.Tensor([2.0])
answer = nn.mse(neuron(np.ones(1)), np.zeros(1))
report = nn.diagnose(answer)
explanation = cr.explain(answer)
print(*(explanation.name(node) for node in explanation.nodes))
"""
    printed, _ = run(tab, IMPORTS + program)
    assert "[" not in printed
    assert "This is answer" in tab.inner_text("#status")
    assert set(re.findall("gain|answer", last_picture(tab))) == {"gain", "answer"}


@pytest.mark.parametrize(
    ("ending", "shown"),
    [
        ("first", "first"),
        ("cr.explain(first)", "first"),
        ("first.backward()", "second"),
        ("", "second"),
    ],
)
def test_the_last_line_chooses_what_is_shown(tab, ending, shown):
    run(tab, IMPORTS + f"x = cr.Value(1.0)\nfirst = x.sin()\nsecond = x.cos()\n{ending}")
    assert re.findall("first|second", last_picture(tab))[0] == shown


def test_a_drawing_is_shown_and_so_is_the_lack_of_a_graph(tab):
    run(tab, IMPORTS + "viz.draw(cr.Value(1.0).sin(), style='circuit')")
    picture = tab.frame_locator("#result iframe").locator("img")
    assert picture.evaluate("(image) => image.decode().then(() => image.naturalWidth)") > 100
    assert run(tab, "    x = 6\n    x * 7") == ("42\n", "")
    assert "No graph" in tab.inner_text("#result")


@pytest.mark.parametrize(
    ("program", "line", "message"),
    [
        ("x = 1\ny = (x +\nz = 2", 2, "SyntaxError"),
        ("if True:\nx = 1", 2, "IndentationError"),
        ("x = 1\nreturn x", 2, "SyntaxError"),
        ("def f():\n    return missing\n\nf()", 2, "NameError"),
        ("import chainrule as cr, math\n\nmath.exp(cr.Value(1.0))", 3, "TypeError"),
        ("def f():\n    f()\nf()", 2, "RecursionError"),
        ("name = input()", 1, "EOFError"),
        ("import sys\nsys.exit('no data')", 2, "no data"),
        ("import pandas", 1, "needs pandas, which the playground does not have"),
        ("from scipy import optimize", 1, "needs scipy"),
        ("from scipy.special import gamma", 1, "needs scipy"),
        (IMPORTS + "viz.points(*nn.data.moons())", 3, "needs matplotlib"),
        (IMPORTS + "viz.draw(cr.Value(1.0).sin()).save('a.png')", 3, "needs matplotlib"),
        (IMPORTS + "nn.save(nn.Linear(1, 1), 'w.safetensors')", 3, "needs safetensors"),
        (IMPORTS + "cr.compile(lambda: w, params=[w := cr.Value(1.0)])", 3, "needs numba, which"),
        ("from chainrule import testing", 1, "needs hypothesis, which"),
    ],
)
def test_an_error_names_its_cause_and_marks_its_line(tab, program, line, message):
    _, error = run(tab, program)
    text = program.splitlines()[line - 1]
    assert message in error
    assert error.endswith(f"Line {line}: {text.strip()}")
    assert tab.text_content(".cm-line.failed") == text


def test_printed_text_stays_text_and_a_progress_bar_keeps_one_line(tab):
    printed, _ = run(tab, r"print('<b>∂é</b>'); print('1%\r50%\r100%'); print('end', end='')")
    assert printed == "<b>∂é</b>\n100%\nend"


def test_stop_ends_an_endless_loop_and_python_runs_again(tab):
    start(tab, "while True:\n    print('again')")
    tab.get_by_text("The rest is left out").wait_for()
    tab.click("#stop")
    assert tab.inner_text("#status") == "Stopped."
    assert len(tab.text_content("#output")) < 51_000
    assert run(tab, "print('alive')") == ("alive\n", "")


def test_python_starts_again_after_a_crash(tab):
    assert "starts again" in run(tab, "import os\nos.abort()")[1]
    assert run(tab, "print('alive')") == ("alive\n", "")


def test_a_program_in_a_link_comes_back_whole_and_waits_for_run(site, tab, new_tab):
    program = "print('ran', 2 + 3 * 4)  # 100% & ∂_é.\n"
    follow(tab, "example=first-program")
    tab.fill(".cm-content", program)
    tab.press(".cm-content", "Control+Enter")
    settle(tab)
    assert tab.text_content("#output") == "ran 14\n"

    other = new_tab()
    other.goto(tab.url)
    settle(other)
    assert "came from a link" in other.inner_text("#result")
    other.select_option("#style", "circuit")
    other.get_by_text("Expression", exact=True).first.click()
    stepper(other)  # So Python has started, and could have run the program.
    other.locator("#modes").get_by_text("Python").click()
    settle(other)
    assert other.text_content("#output") == ""
    assert other.locator(".cm-line").all_text_contents() == program.split("\n")
    other.click("#run")
    settle(other)
    assert other.text_content("#output") == "ran 14\n"
    assert other.faults == []
    other.close()


def test_the_link_holds_the_step_and_the_changed_inputs(tab):
    follow(tab, "expression=w*x^2&values=w=1,x=3")
    frame = stepper(tab)
    frame.locator("#vary").click()
    frame.get_by_label("Value of w").fill("7")
    frame.locator("#back").click()
    sentence = frame.locator("#sentence").inner_text()
    tab.wait_for_url(re.compile(r"\.w=7&step=\d"))
    link = tab.url.partition("#")[2]
    follow(tab, "example=neuron")
    assert "step" not in tab.url
    follow(tab, link)
    assert stepper(tab).locator("#sentence").inner_text() == sentence
    assert "42" in sentence
    tab.fill("#expression", "w*x")
    tab.wait_for_url(lambda url: "step" not in url and ".w" not in url)


def test_a_linked_program_opens_at_its_step_and_a_second_run_starts_over(tab):
    follow(tab, f"python={quote(IMPORTS + 'cr.Value(2.0).exp() * 3')}&step=3")
    for count in "3 /", "1 /":
        tab.click("#run")
        settle(tab)
        assert stepper(tab).locator("#count").inner_text().startswith(count)


def test_a_program_and_its_page_have_no_network(site, tab):
    with hosted() as elsewhere:
        before = len(site.requests)
        addresses = [elsewhere.address, site.address]
        printed, _ = run(tab, DOWNLOADS.replace("ADDRESSES", repr(addresses)))
        assert printed.split() == ["null", "refused", "refused"]
        run(tab, OWN_PAGE.replace("ADDRESS", elsewhere.address))
        assert tab.get_attribute("#result iframe", "sandbox") == "allow-scripts"
        assert tab.frame_locator("#result iframe").locator("#words").inner_text() == "mine"
        follow(tab, "example=neuron")
        stepper(tab)
        assert (elsewhere.connections, site.requests[before:]) == (0, [])
    tab.faults.clear()  # The browser reports the requests that it refused.


def test_on_a_phone_nothing_is_cut_off(tab):
    tab.set_viewport_size({"width": 390, "height": 844})
    for example in "squared-error", "vanishing":
        follow(tab, f"example={example}")
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        for control in "#run", "#share", "#style":
            assert tab.locator(control).bounding_box()["height"] >= 44
    tab.set_viewport_size({"width": 1280, "height": 720})


def test_a_missing_file_gives_a_message(site, new_tab):
    tab = new_tab()
    tab.route("**/packages.zip", lambda route: route.fulfill(status=404))
    tab.goto(site.address + "playground/")
    settle(tab)
    assert "packages.zip gave error 404" in tab.inner_text("#error")
    tab.close()
