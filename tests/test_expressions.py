import math

import pytest

from chainrule.expressions import parse, parse_values

x, w = 2.0, -0.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  f = w × x − 1 ", w * x - 1),
        ("f(x, w) := w·x ÷ 4", w * x / 4),
        ("-x^2 + 2^-x", -(x**2) + 2**-x),
        ("x² + x⁻¹ + x**3", x**2 + 1 / x + x**3),
        ("𝑤\u00a0⋅\u200b𝑥", w * x),
        ("√x + √(x + 1) + |w|", x**0.5 + 3**0.5 + 0.5),
        ("½*[x + 1e-3]", (x + 0.001) / 2),
        ("e^x + pi + ln(x)", math.exp(x) + math.pi + math.log(x)),
        ("np.tanh(x) + ReLU(w) + (w*x).exp()", math.tanh(x) + math.exp(w * x)),
        ("z = w*x; h = σ(z); z*h", w * x / (1 + math.exp(1))),
        ("z = w*x\nh = z +\n 1", w * x + 1),
        ("where(x ≥ 2, max(0,w), x)", 0),
        ("lambda * x", 6),
        ("$x$", x),
        ("\u200ex\u202c·2·10² + 0.5·4", 402),
        ("x + 9^9^9^9", math.inf),
        ("x" + "+x" * 900, 901 * x),
    ],
    ids=lambda item: str(item)[:30],
)
def test_what_people_type(text, expected):
    assert parse(text).build({"x": x, "w": w, "lambda": 3}).data == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2x", r"write 2\*x"),
        ("2(x + 1)", "no operator between 2"),
        ("w x", r"write w\*x"),
        ("x²w", r"between x² and w; write x²\*w$"),
        ("x^2w", r"write x\^2\*w$"),
        ("1 + ½x", r"write ½\*x$"),
        ("2√x", r"write 2\*√x$"),
        ("2|x|", r"write 2\*\|x\|$"),
        ("[x + 1](w − 1)²", r"write \[x \+ 1\]\*\(w − 1\)²$"),
        ("z = w*x; tanh(z)𝑤", r"write tanh\(z\)\*𝑤$"),
        ("exp(2 sin(x))", r"write 2\*sin\(x\)$"),
        ("sin²(x)", r"in sin²\(x\), .* write sin\(x\)²$"),
        ("1 - tanh^2(w*x)", r"write tanh\(w\*x\)\^2$"),
        ("cos²x", r"write cos\(x\)²$"),
        ("tan⁻¹(x)", r"write arctan\(x\)$"),
        ("0·75*x", r"0\.75 or 0\*75"),
        ("w(x + 1)", r"for a product write w\*"),
        ("wx", r"no value for wx \(a product needs"),
        ("x + b", "no value for b"),
        ("tanhh(x)", "unknown function tanhh; try tanh"),
        ("tanh x", "needs brackets"),
        ("tanh(x, w)", "takes 1 input"),
        ("(x", "brackets do not match"),
        ("x +", "a term is missing"),
        ("0,5*x", "comma"),
        ("1½*x", "decimal"),
        ("", "empty"),
        ("1 + 2", "no variable"),
        ("x; w", "needs a name"),
        ("__import__('os')", "cannot use"),
        ("exit()", "unknown function exit"),
        ("x.__class__", "only numbers"),
        ("x // 2", "only numbers"),
        ("(" * 500 + "x" + ")" * 500, "nested too deeply"),
        ("x" * 3000, "limit is 2,000"),
    ],
    ids=lambda item: item[:30],
)
def test_what_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text).build({"x": x, "w": w})


def test_steps_label_their_nodes():
    expression = parse("z = w*x; L = z + b")
    output = expression.build({"w": 1, "x": 2, "b": 3})
    assert expression.variables == ["w", "x", "b"]
    assert [output.label, *(node.label for node in output.inputs)] == ["L", "z", "b"]


def test_values():
    found = parse_values("w = −0.5, x=1/4;b=0,5 c=1e-3 x₁=pi/2")
    assert found == {"w": -0.5, "x": 0.25, "b": 0.5, "c": 0.001, "x1": math.pi / 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x=1,000", "1000 or 1.000"),
        ("x=1·5", r"1\.5 or 1\*5"),
        ("x=two", "must be a number"),
        ("x=", "must be a number"),
        ("x=1 2", "must be a number"),
        ("x=1 x=2", "twice"),
        ("+ b x=1", "needs quotes"),
    ],
)
def test_bad_values(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_values(text)
