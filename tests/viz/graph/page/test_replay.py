"""The page's two passes against Python's, number by number, after random edits."""

import json
import math
import random
from itertools import product

import numpy as np
import pytest

import chainrule as cr
from chainrule import viz
from chainrule._support.notation import number
from chainrule.autograd.ops import TABLE, Elementwise
from chainrule.expressions import parse
from chainrule.viz.graph.page.bundle import script
from chainrule.viz.graph.page.what_if.programs import as_json

SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -3.0, 40.0, -800.0, 1e200, math.inf, -math.inf, math.nan]
ELEMENTWISE = [op for op in TABLE.values() if isinstance(op, Elementwise)]

#: The modules read the page's data as they load, so each graph gets a fresh copy of them.
RUN = """([text, cases]) => {
  const document = { getElementById: () => ({ textContent: text }) };
  %s
  const { Passes, recorded, inputs, operations } = Object.assign({}, %s);
  return JSON.parse(cases).map((values) => {
    const given = [...recorded];
    inputs.forEach((node, i) => { given[node] = Number(values[i]); });
    const passes = new Passes(given);
    const edges = [...operations.values()].reverse()
      .flatMap(({ node, tracked }) => tracked.map((position) => [node, position]));
    const nodes = [...inputs, ...operations.keys()].sort((a, b) => a - b);
    return [
      [
        ...nodes.flatMap((node) => [passes.value(node), passes.gradient(node)]),
        ...edges.flatMap((edge) => [passes.local(...edge), passes.downstream(...edge)]),
      ].join(" "),
      edges.map((edge) => passes.convention(...edge)),
    ];
  });
}"""


@pytest.fixture(scope="module")
def compare(browser):
    """Records `function` once, and checks the page against Python at each of `cases`."""
    page, source = browser.new_page(), script("what_if/passes.js")
    modules = ", ".join(f"module{i}" for i in range(source.count("const module")))

    def compared(function, cases):
        def explained(values):
            leaves = [cr.Value(value) for value in values]
            return leaves, cr.explain(function(*leaves))

        leaves, first = explained([0.3 + 0.1 * i for i in range(len(cases[0]))])
        used = [i for i, leaf in enumerate(leaves) if leaf in first.inputs]
        data = viz.step_through(first, limit=5)._view.what_if
        assert "replay" in data, data
        given = json.dumps([[as_json(case[i]) for i in used] for case in cases])
        found = page.evaluate(RUN % (source, modules), [json.dumps(data), given])
        for case, (numbers, conventions) in zip(cases, found, strict=True):
            _, right = explained(case)
            expected = [x for n in right.nodes for x in (right.value(n), right.gradient(n))]
            expected += [x for edge in right.edges for x in (edge.local, edge.downstream)]
            numbers = list(map(float, numbers.split()))
            np.testing.assert_allclose(numbers, expected, 1e-9, 1e-300, err_msg=f"at {case}")
            assert conventions == [edge.convention for edge in right.edges], case

    yield compared
    page.close()


@pytest.mark.parametrize("op", ELEMENTWISE, ids=str)
def test_every_elementwise_op(compare, op):
    rng, count = random.Random(op.name), len(op.rules) or 4 + (op.name == "weighted_sum")
    if count <= 2:
        cases = list(product(SPECIAL, repeat=count))
    else:
        cases = [rng.choices(SPECIAL[:7] + SPECIAL[-3:], k=count) for _ in range(100)]
    cases += [[rng.gauss(0, size) for _ in range(count)] for size in (0.01, 0.5, 3, 12) * 10]
    compare(op, cases)


@pytest.mark.parametrize(
    "text",
    [
        "where(x > 0, sqrt(x), 2*x)", "0*sqrt(x) + x", "max(sqrt(x), 1) + x", "sqrt(relu(x))",
        "1/(1 + exp(-x))", "sqrt(x*x)", "cos(sqrt(x))", "sqrt(x)^2", "exp(log(x))", "sqrt(abs(x))",
        "sqrt((x - y)^2 + y^2)", "y*sqrt(x)", "x*log(x) + y", "(x^4)^0.25 * y", "x^y + step(y)/x",
    ],
)  # fmt: skip
def test_zero_times_infinity(compare, text):
    cases = list(product([0.0, -9.0, -1.0, 1.0, -1000.0, math.inf], [0.0, 1.0, -2.0]))
    compare(lambda x, y: parse(text).build({"x": x, "y": y}), cases)


def random_program(seed):
    names = "add subtract multiply multiply divide power sqrt sqrt log exp relu abs maximum where"
    ops = [TABLE[name] for name in f"{names} hypot cos clip step sigmoid".split()]

    def program(*leaves):
        rng, nodes = random.Random(seed), list(leaves)
        for _ in range(rng.randint(2, 7)):
            op = rng.choice(ops)
            operands = [nodes[-1], *(rng.choice([*nodes, 0.0, 2.0]) for _ in op.rules[1:])]
            rng.shuffle(operands)
            nodes.append(op(*operands))
        return nodes[-1]

    return program


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 400), marks=pytest.mark.slow)])
def test_random_programs_at_singular_points(compare, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        cases = [rng.choices([0.0, 0.0, 0.0, 1.0, -1.0, 4.0, math.inf], k=3) for _ in range(12)]
        compare(random_program(seed), cases)


def test_a_users_op(compare):
    def forward(x, a):
        return cr.where(x > 0, x**3, a * np.sin(x))

    slopes = [
        lambda x, a, y: cr.where(x > 0, 3 * x**2, a * np.cos(x)),
        lambda x, a, y: (x <= 0) * np.sin(x),
    ]
    op = cr.define_op("bent", forward, slopes)
    compare(lambda x, a: op(x, a).sqrt(), list(product([-1.0, 0.0, 2.0], [-2.0, 0.0])))


def test_what_cannot_be_replayed_says_why():
    def reason(out, **options):
        return viz.step_through(out, **options)._view.what_if["fixed"]

    x, factor = cr.Value(2.0, "x"), [3.0]
    branching = cr.define_op("branching", lambda x: x if x > 0 else 0.0, lambda x, y: 1.0)
    with_math = cr.define_op("with_math", np.exp, lambda x, y: math.exp(x))
    changing = cr.define_op("changing", lambda x: factor[0] * x, lambda x, y: factor[0])
    outputs = [op(x) for op in (branching, with_math, changing)]
    factor[0] = 4.0
    for out in outputs:
        assert f"The op {out.op.name} cannot run" in reason(out)
    assert "Tensors" in reason(cr.softmax([x, x * x])[0])
    assert "stored" in reason(x * x, gradients="stored")
    first = x * 2
    x.data = 5.0
    assert "x was changed" in reason(first + x)


@pytest.mark.parametrize("digits, decimals", [(1, None), (3, None), (17, None), (3, 0), (3, 2)])
def test_numbers_are_printed_as_python_prints_them(browser, digits, decimals):
    rng = random.Random(0)
    values = [*SPECIAL, 0.125, 2.5, 0.375, 999.5, 999999.5, 9.995e-5, 1e-5, 5e-324, 1234.5, -0.001]
    values += [rng.gauss(0, 1) * 10 ** rng.randint(-8, 11) for _ in range(300)]
    values += [rng.randint(-4000, 4000) / 16 for _ in range(300)]
    page, settings = browser.new_page(), json.dumps({"digits": digits, "decimals": decimals})
    found = page.evaluate(
        f"""(values) => {{
          const document = {{ getElementById: () => ({{ textContent: '{settings}' }}) }};
          {script("scripts/notation.js")}
          return values.map((value) => module1.number(Number(value)));
        }}""",
        list(map(as_json, values)),
    )
    page.close()
    assert found == [number(value, digits, decimals) for value in values]
