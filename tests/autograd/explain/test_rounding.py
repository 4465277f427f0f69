"""Every printed equation holds for a reader who checks it, in tables, drawings and sentences."""

import random
import re

import mpmath
import pytest

import chainrule as cr
from chainrule import Value, viz

NUMBER = r"−?\d+(?:\.\d+)?(?:e−?\d+)?"
PRODUCT = rf"({NUMBER}(?: × {NUMBER})+) ([=≈]) ({NUMBER})"
SUM = rf"({NUMBER}(?: [+−] {NUMBER})+) ([=≈]) ({NUMBER})"
FORWARD = rf"Compute .* = (.*) ([=≈]) ({NUMBER})\.$"
ADDED = (
    rf"({NUMBER}), which adds to the ({NUMBER}) [a-z ]+ to make (?:\S+ = )?({NUMBER})(?:\.$| so)"
)
FUNCTIONS = {"tanh": mpmath.tanh, "sin": mpmath.sin, "max": max, "exact": mpmath.mpf}


def evaluated(text):
    for sign, python in {"−": "-", "×": "*", "·": "*", "²": "**2"}.items():
        text = text.replace(sign, python)
    return eval(re.sub(r"\d+(\.\d+)?(e-?\d+)?", r"exact('\g<0>')", text), FUNCTIONS)


def equations(lines):
    for line in lines:
        line = " ".join(re.sub("upstream|local|seed|left over", "", line).split())
        if line.startswith("Compute"):
            yield re.match(FORWARD, line).groups()
        else:
            yield from re.findall(PRODUCT, line) + re.findall(SUM, line)
            yield from ((f"{a} + {b}", "=", c) for a, b, c in re.findall(ADDED, line))


def check(lines, digits=4, decimals=None):
    """Check each equation in these lines, and count them."""
    found = list(equations(lines))
    for left, sign, right in found:
        with mpmath.workdps(50):
            exact, printed = evaluated(left), evaluated(right)
            size = max(abs(evaluated(term)) for term in re.findall(NUMBER, left))
            if decimals is not None and "e" not in right:
                unit = 10.0**-decimals
            else:
                unit = (
                    10 ** (mpmath.floor(mpmath.log10(abs(printed))) + 1 - digits) if printed else 0
                )
            allowed = 0.5001 * unit + 1e-15 * size
            if sign == "≈":
                allowed = max(1.51 * unit, 0.053 * abs(printed), 1e-6 * size)
            assert abs(exact - printed) <= allowed, f"{left} {sign} {right}"
    return len(found)


def graph(rng):
    """A few ops on numbers that are often close together, so that digits cancel."""
    centre = rng.choice([1, 0.2, -37.5, 1e-3, 1234])
    nodes = [Value(centre * (1 + rng.gauss(0, 10 ** -rng.randint(0, 4)))) for _ in range(3)]
    for _ in range(6):
        a, b, constant = (
            rng.choice(nodes),
            rng.choice(nodes),
            centre * rng.choice([1, 1 / 3, 1.00004]),
        )
        choices = [a + b, a - b, a * b, a - constant, a * constant, a.tanh(), cr.maximum(a, b)]
        nodes.append(rng.choice([*choices, (a - b) ** 2]))
    return nodes[0], nodes[-1] + nodes[-2] * nodes[0]


@pytest.mark.parametrize("seed", range(60))
def test_every_printed_line_holds(seed):
    rng = random.Random(seed)
    x, out = graph(rng)
    if seed % 3:
        explanation = cr.explain(out, rng.choice([None, 5, -0.37]))
    else:
        out.backward()
        out.backward()
        explanation = cr.explain(out, gradients="stored")
    assert check(explanation.table(limit=None).splitlines()) >= len(explanation.edges)
    check(path.text for path in explanation.paths(x))

    precision = rng.choice(
        [{"digits": n} for n in (1, 2, 3, 6)] + [{"decimals": n} for n in (0, 2)]
    )
    stepper = viz.step_through(explanation, **precision)
    scene, precision = stepper.drawing.scene, {"digits": 3} | precision
    assert check((step.text for step in stepper.steps), **precision) > len(explanation.edges)
    wires = [" ".join(row.text for row in wire.below) for wire in scene.wires]
    assert check(wires, **precision) == len(explanation.edges)
    check(
        [" ".join(r.text for r in box.lines).partition("∇")[2] for box in scene.boxes], **precision
    )


@pytest.mark.parametrize("line", ["1 − 1 = 0.004", "0.2 × 2 = 0.39", "2 × 3 ≈ 9"])
def test_the_check_rejects_false_lines(line):
    with pytest.raises(AssertionError):
        check([line], digits=2)


def test_operands_that_cancel_get_more_digits():
    stepper = viz.step_through((Value(1.004, "y") - Value(1, "t")) ** 2)
    assert stepper.steps[1].text == "Compute u = y − t = 1.004 − 1 = 0.004."
    assert stepper.drawing.scene.boxes[0].lines[1].text == "1.004"


def test_a_near_tie_is_not_shown_as_a_tie():
    steps = viz.step_through(cr.maximum(Value(1.0002, "z"), Value(1, "w"))).steps
    assert "max(1.0002, 1)" in steps[1].text


def test_a_line_that_is_off_in_its_last_digit_says_so():
    steps = viz.step_through(Value(1, "x") * Value(2, "w"), 0.196, digits=2).steps
    assert "upstream 0.2 × local 2 ≈ 0.39" in steps[3].text


def test_a_convention_is_not_written_as_arithmetic():
    assert re.search(r"0 +× +inf +→ +0", str(cr.explain(0 * Value(0).sqrt())))


def test_a_constant_keeps_the_digits_that_matter():
    x = Value(1, "x")
    expressions = [cr.explain(y).expression(y) for y in (x - 1.00004, x / 3.14159, x + 1 / 3)]
    assert expressions == ["x − 1.00004", "x/3.14159", "x + 0.3333"]


def test_decimals_fix_the_places_and_a_zero_has_no_sign():
    steps = viz.step_through(Value(-0.001, "x") * Value(2, "w"), decimals=2).steps
    assert steps[-1].text == "Every gradient is known: ∂y/∂x = 2.00, ∂y/∂w = 0.00."
