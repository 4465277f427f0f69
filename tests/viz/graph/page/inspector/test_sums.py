"""The sums that the page's own scripts make, against `.grad`."""

import math

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz.graph.page.inspector import capacity
from chainrule.viz.graph.page.view import node_numbers
from tests.catalogue import CASES
from tests.examples import programs
from tests.viz.graph.page.inspector import graphs

#: For each entry of some nodes: its gradient, the sum of its terms, and the sum of their sizes.
SUMS = """return given.map(([node, entries]) => entries.map((entry) => {
  const at = spot(integers(tables.nodes.numbers).indexOf(node), entry), terms = termsOf(at);
  if (terms.some((term) => term.way.unsplit)) throw Error(`${nameOf(at.item)} has no single terms`);
  const sizes = terms.reduce((sum, term) => sum + Math.abs(term.product), 0);
  return [read("gradients", at), total(terms), sizes];
}))"""
REASONS = """const at = spot(tables.nodes.names.indexOf(given[0]), given[1]), terms = termsOf(at);
const reasons = terms.length ? terms.map((x) => x.product === 0 ? whyZero(x) : []) : [unused(at)];
return reasons.map((all) => all.map((x) => x.item === undefined ? x : entryName(x)).join(""))"""


def check_sums(call, explanation, nodes, most=300):
    """Every entry, or of a large array `most` that are spread evenly."""
    entries = [np.arange(0, node.size, -(-node.size // most) or 1) for node in nodes]
    numbers = node_numbers(explanation)
    asked = [(numbers[node], x.tolist()) for node, x in zip(nodes, entries, strict=True)]
    for node, chosen, found in zip(nodes, entries, call(SUMS, asked), strict=True):
        shown, totals, sizes = np.reshape(found, (-1, 3)).T
        expected = np.ravel(node.grad)[chosen]
        np.testing.assert_allclose(shown, expected, rtol=2e-6, atol=1e-12, err_msg=node.label)
        assert (abs(totals - expected) <= 4e-6 * sizes + 1e-12).all(), explanation.name(node)


def test_the_terms_of_every_op_add_up_to_grad(modules):
    random, inputs, losses = np.random.default_rng(0), [], []
    for case in CASES:
        own = [cr.Tensor(x, label=f"{case.name}/{i}") for i, x in enumerate(case.sample())]
        output = case.call(*own)
        losses.append((output * random.normal(size=output.shape)).sum())
        inputs += own
    loss = sum(losses)
    loss.backward()
    explanation = cr.explain(loss)
    reached = [x for x in inputs if x in explanation.inputs]
    assert len(reached) > len(CASES)
    check_sums(modules(viz.step_through(explanation, limit=5)), explanation, reached)


LARGE = {"value_transformer", "transformer", "next_character", "lstm", "digits_convnet"}


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x in LARGE)) for x in programs.NAMES]
)
def test_every_weight_of_a_course_program_is_reached_and_adds_up(name, modules):
    loss, parameters = graphs.course_program(name)
    loss.backward()
    explanation = cr.explain(loss)
    stepper = viz.step_through(explanation)
    assert "level=" not in stepper.html
    call = modules(stepper)
    assert call("return tables.leftOut") == ""
    used = [x for x in parameters if x in explanation.inputs]
    listed = call("""const { weights, inputs } = readsOf(tables.groups.root);
        return [...weights, ...inputs].flatMap(nodesIn).map(nameOf)""")
    assert used and set(map(explanation.name, used)) <= set(listed)
    # Every operation is reached from the whole program too.
    assert (
        call("""const inside = new Set(nodesIn(tables.groups.root));
        return tables.nodes.names.filter((_, x) => !has(x, FLAG.leaf) && !inside.has(x))""")
        == []
    )
    inner = [x for x in explanation.nodes[:-1] if x.op and x.size > 1]
    check_sums(call, explanation, used)
    check_sums(call, explanation, [x for x in inner if x.grad is not None], most=3)


def tensor(data, label="x"):
    return cr.Tensor(np.array(data, float), label=label)


def labelled(node, label):
    node.label = label
    return node


def masked_attention():
    scores = labelled(cr.where(np.array([True, False]), tensor([1, 2]), -np.inf), "s")
    return cr.softmax(scores)[0]


def dead_unit():
    x, w = cr.Value(2.0, label="x"), cr.Value(-1.0, label="w")
    h = labelled(labelled(w * x + 0.5, "z").relu(), "h")
    return h * cr.Value(3.0, label="v")


def cancelling():
    u = labelled(cr.Value(2.0, label="x").exp(), "u")
    return u - u


def forked():
    h = labelled(cr.Value(2.0, label="x").tanh(), "h")
    return labelled(h * 2 + h * 3 - 9, "z").relu()


FLAT = cr.define_op("flat top", lambda x: 1 - x * x, lambda x, y: -2 * x)
ZEROS = {
    "relu": (dead_unit, "w", 0, ["relu is off here: z = −1.5"]),
    "an input that is off": (dead_unit, "v", 0, ["the input h is 0, as its relu is off"]),
    "a plain 0": (lambda: 0 * cr.Value(2, label="w"), "w", 0, ["the input is 0"]),
    "an array times 0": (lambda: (tensor([1, 2]) * 0).sum(), "x", 1, ["the input is 0"]),
    "a layer": (
        lambda: graphs.layer()[0],
        "W",
        3,
        ["relu is off here: z[0, 0] = −1.5", "the input x[1, 1] is 0", "", ""],
    ),
    "where": (masked_attention, "x", 1, ["masked by where(…): x₁[1] = 0"]),
    "softmax": (masked_attention, "s", 1, ["masked in softmax: s[1] = −inf"] * 2),
    "max": (lambda: tensor([1, 5]).max(), "x", 0, ["not picked by max: x[0] = 1"]),
    "pooling": (
        lambda: nn.MaxPool2d(2)(tensor([[[[1, 2], [4, 3]]]])).sum(),
        "x",
        1,
        ["not picked by max_pool2d: x[0, 0, 0, 1] = 2"],
    ),
    "an index": (lambda: tensor([1, 2])[0], "x", 1, ["x[1] is not picked by index"]),
    "an index further on": (
        lambda: labelled(tensor([1, 2]).exp(), "e")[0],
        "x",
        1,
        ["e[1] is not picked by index"],
    ),
    "saturation": (
        lambda: tensor([900]).tanh().sum(),
        "x",
        0,
        ["tanh is saturated here: x[0] = 900"],
    ),
    "a step": (lambda: cr.step(cr.Value(2, label="x")), "x", 0, ["step is flat everywhere: x = 2"]),
    "a user's op": (
        lambda: FLAT(cr.Value(0, label="x")),
        "x",
        0,
        ["the slope of flat top is 0 here: x = 0"],
    ),
    "cancelling": (cancelling, "x", 0, ["the terms of ∇u cancel"]),
    "a fork": (forked, "x", 0, ["all 2 terms of ∇h are 0. In one, relu is off here: z = −4.18"]),
    "underflow": (
        lambda: cr.Value(1, label="x") * 1e-200 * 1e-200,
        "x",
        0,
        ["the product is too small for a float"],
    ),
}


@pytest.mark.parametrize("name", ZEROS)
def test_a_zero_term_says_why(name, modules):
    graph, node, entry, expected = ZEROS[name]
    assert modules(viz.step_through(graph()))(REASONS, (node, entry)) == expected


def test_a_zero_wins_against_infinity_where_it_does_in_python(modules):
    x = tensor([0, 4])
    loss = cr.where(x > 0, x.sqrt(), 0.0).sum()
    loss.backward()
    assert x.grad.tolist() == [0, 0.25]
    check_sums(modules(viz.step_through(loss)), cr.explain(loss), [x])


def test_a_large_page_keeps_tiny_huge_and_broken_numbers_apart_from_zero(modules):
    numbers = [5e-324, -1e-300, 1.7976931348623157e308, math.inf, math.nan, 0.0, 1 / 3]
    x = tensor(np.concatenate([numbers, np.arange(6000.0)]))
    call = modules(viz.step_through(x[6]))
    found = call("return [0, 1, 2, 3, 4, 5, 6].map((i) => `${read('values', spot(0, i))}`)")
    found = list(map(float, found))
    assert found[0] > 0 and found[6] != 1 / 3
    np.testing.assert_allclose(found[1:], numbers[1:], rtol=1e-6)


def test_stored_gradients_show_only_the_edges_that_were_sent(modules):
    x = cr.Value(3.0, label="x")
    u = labelled(x * 2, "u")
    y = u * x
    y.grad = 1.0
    y.backward_step()
    call = modules(viz.step_through(y, gradients="stored"))
    assert call("return termsOf(spot(0)).map((term) => term.product)") == [x.grad] == [6.0]


def test_above_the_most_nodes_the_weights_stay_and_the_page_says_so(modules, monkeypatch):
    monkeypatch.setattr(capacity, "MOST_NODES", 400)
    loss, model = graphs.network()
    loss.backward()
    call = modules(viz.step_through(loss))
    assert call("return tables.nodes.numbers[1]") <= 400
    assert "leaves out the first" in call("return tables.leftOut")
    weight = model.layers[1].neurons[0].w[0]
    gradient, held, left_out = call(
        """const at = spot(tables.nodes.names.indexOf(given));
        return [read("gradients", at), termsOf(at).length, tables.nodes.usesLeftOut[at.item]]""",
        weight.label,
    )
    assert gradient == pytest.approx(weight.grad, rel=1e-5)
    assert held and left_out and held + left_out == 30


def test_above_the_most_entries_the_weights_still_have_their_terms(modules, monkeypatch):
    monkeypatch.setattr(capacity, "MOST_ENTRIES", 45)
    loss, weights = graphs.layer()
    loss.backward()
    call = modules(viz.step_through(loss))
    assert "the entries of 2 arrays" in call("return tables.leftOut")
    check_sums(call, cr.explain(loss), [weights])


def test_a_heat_map_of_any_rank_holds_the_chosen_entry_in_a_cell_of_its_own(modules):
    call = modules(viz.step_through(dead_unit()))
    for shape in [(1,), (7,), (5000,), (3, 4), (900, 700), (8, 1, 3, 3), (16, 4, 11, 11), (2,) * 7]:
        size = math.prod(shape)
        chosen = size * 7 // 8
        tiles = call("return tiling(...given, 400, 300)", (shape, chosen))
        entries = [cell["entry"] for cell in tiles["cells"]]
        assert chosen in entries and len(set(entries)) == len(entries) and max(entries) < size
        assert bool(tiles["window"]) == (len(entries) < size)
        corners = {(cell["x"], cell["y"]) for cell in tiles["cells"]}
        assert len(corners) == len(entries) and min(tiles["wide"], tiles["tall"]) >= 3
        assert (
            np.max(list(corners), 0) + np.array([tiles["wide"], tiles["tall"]]) <= (400.01, 300.01)
        ).all()


def test_values_with_indices_in_their_names_make_tables(modules):
    names = [
        "w[{}][{}]",
        "p['a'][0][{}][{}]",
        "layers[3].units[{}].w[{}]",
        "layers[{}].units[{}].b",
    ]
    values = [cr.Value(i, label=x.format(i, j)) for x in names for i in range(2) for j in range(3)]
    values += [cr.Value(1, label=name) for name in ("v[0]", "v[1]", "v[2]", "v[4]", "u[a]", "[2]")]
    found = modules(viz.step_through(sum(values)))(
        """return Object.keys(tables.groups.sheets).map(Number).map((sheet) =>
          [nameOf(sheet), shapeOf(sheet), nameOf(resolved(spot(sheet, 4)).item)])"""
    )
    assert found == [
        ["w", [2, 3], "w[1][1]"],
        ["p['a']", [1, 2, 3], "p['a'][0][1][1]"],
        ["layers[3].units[:].w[:]", [2, 3], "layers[3].units[1].w[1]"],
        ["layers[:].units[:].b", [2, 3], "layers[1].units[1].b"],
        ["v", [5], "v[4]"],
    ]
