"""The stepper in front of a class: guessing first, and a sentence that the back row can read."""

import re

import pytest

import chainrule as cr
from tests.viz.graph import examples
from tests.viz.graph.page.reading import READ, press, stepping

expect = pytest.importorskip("playwright.sync_api").expect

#: At every step: the derivatives that are broken over lines, and whether any text is cut off.
FAULTS = """() => {
  const [sentence, found] = [document.getElementById("sentence"), []];
  while (document.getElementById("next").ariaDisabled !== "true") {
    document.getElementById("next").click();
    const texts = [...sentence.children].map((piece) => piece.firstChild).filter(Boolean);
    for (const text of texts) {
      for (const match of text.data.matchAll(/∂(\\(.*?\\)|\\S+)\\/∂(\\(.*?\\)|[^ ,]+)/g)) {
        const range = new Range();
        range.setStart(text, match.index);
        range.setEnd(text, match.index + match[0].length);
        found.push(new Set([...range.getClientRects()].map((line) => line.top)).size);
      }
    }
    if (sentence.scrollHeight > sentence.clientHeight + 2) found.push("too tall");
    if (sentence.scrollWidth > sentence.clientWidth) found.push("too wide");
  }
  return found;
}"""


def guessing(visit, out, step):
    page = stepping(visit, out)
    press(page, "ArrowRight", step)
    page.get_by_text("Guess first").click()
    return page


def guess(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    return page.locator("#verdict").inner_text()


def test_hidden_results_wait_for_a_second_press(visit):
    page = guessing(visit, examples.fan_out(), 0)
    seen = press(page, "ArrowRight")
    assert (seen["sentence"], seen["boxes"][1]) == ("Compute u = x² = 3² = .", "u = x²")
    assert press(page, "ArrowRight")["boxes"][1] == "u = x² 9"
    seen = press(page, "ArrowRight", 13)
    assert seen["lit"] == ["6 ×"] and seen["boxes"][0] == "x 3 ∇ 6"
    assert not re.search("2x|local 6|36|42", seen["sentence"])
    assert press(page, "PageDown")["boxes"][0] == "x 3 ∇ 6 + 36 = 42"


def test_a_guess_is_marked_and_a_slip_is_named(visit):
    page = guessing(visit, examples.fan_out(), 8)
    assert guess(page, "9") == "Not quite. Try again, or step on to see it."
    assert guess(page, "-6") == "Not quite: check the sign."
    assert guess(page, "six").startswith("Type a number")
    assert guess(page, "12/2") == "Right: 6."
    assert "∂u/∂x = 2x = 2·3 = 6" in page.evaluate(READ)["sentence"]
    assert "multiply the local gradient by the upstream" in guess(page, "6")
    assert guess(page, "36.2").startswith("Not quite")
    assert guess(page, "36") == "Right: 36."
    assert guess(page, "36") == "Not quite: add what is already there."
    assert guess(page, "42") == "Right: 42."
    assert page.evaluate(READ)["boxes"][0] == "x 3 ∇ 6 + 36 = 42"
    press(page, "Enter")
    expect(page.locator("#count")).to_have_text("10 / 10")


@pytest.mark.parametrize(
    "text, right", [("0.4621", True), ("0,46", True), ("0.5", False), ("0.47", False)]
)
def test_a_rounded_guess(visit, text, right):
    page = guessing(visit, examples.neuron(), 3)
    assert guess(page, text).startswith("Right") == right


def test_a_guess_is_about_the_edited_numbers(visit):
    page = guessing(visit, examples.fan_out(), 1)
    page.locator("#vary").click()
    page.get_by_label("Value of x").fill("5")
    expect(page.locator(".result b")).to_have_text("?")
    page.get_by_label("Your guess at the value").click()
    assert guess(page, "9").startswith("Not quite") and guess(page, "25") == "Right: 25."


def test_an_array_is_shown_by_a_click(visit):
    page = guessing(visit, cr.Tensor([1.0, 2.0], "x").exp().sum(), 1)
    page.get_by_label("Show the value").click()
    expect(page.locator("#sentence")).to_contain_text("[2.72, 7.39]")


@pytest.mark.parametrize("width, height", [(1920, 1080), (1280, 720)])
def test_the_sentence_is_large_in_full_screen_and_has_a_control(visit, width, height):
    page = stepping(visit, examples.neuron(), width=width, height=height)

    def size():
        return page.locator("#sentence").evaluate("(p) => parseFloat(getComputedStyle(p).fontSize)")

    page.get_by_label("Full screen").click()
    expect(page.locator(":fullscreen")).to_have_count(1)
    usual = size()
    page.get_by_label("Larger text").click()
    assert size() > usual >= 36
    press(page, "[", 2)
    assert size() < usual


@pytest.mark.parametrize("width, height", [(1920, 1080), (1280, 720), (390, 844)])
def test_no_sentence_is_cut_off_or_breaks_inside_a_derivative(visit, width, height):
    spaced = examples.named(
        examples.network() * cr.Value(2.0, "x1*w1 + x2*w2 + the bias"), "the loss of one example"
    )
    page = stepping(visit, spaced, width=width, height=height)
    page.keyboard.press("]")
    lines = page.evaluate(FAULTS)
    assert len(lines) > 30 and set(lines) == {1}


def test_the_list_of_gradients_wraps_on_a_phone(visit):
    inputs = [cr.Value(k / 7, f"weight{k}") for k in range(1, 5)]
    page = stepping(visit, cr.weighted_sum(inputs[:2], inputs[2:]).tanh(), width=390, height=844)
    assert set(page.evaluate(FAULTS)) == {1}
    expect(page.locator("#sentence")).to_contain_text("weight4")
