"""`summary`, the diagram and `diagnose` count the layers that a network's author would."""

import random

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from chainrule.nn.inspection.wiring import Wiring

X = np.random.default_rng(0).normal(size=(16, 3))
TOKENS = np.random.default_rng(0).integers(7, size=(16, 3))


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)
    random.seed(0)


class Net(nn.Module):
    """`Net(f, a, b)` holds a and b, and computes f(x, a, b). A tuple is the shape of a Tensor."""

    def __init__(self, function, *parts):
        numbers = np.random.default_rng(1)
        self.function = function
        self.parts = [
            cr.Tensor(numbers.normal(0, 0.5, part)) if type(part) is tuple else part
            for part in parts
        ]

    def forward(self, x):
        return self.function(x, *self.parts)


def values(rows, columns):
    return [[cr.Value(random.gauss(0, 0.5)) for _ in range(columns)] for _ in range(rows)]


def by_hand(unit):
    def function(x, first, second):
        h = [cr.tanh(unit(row[:-1], x, row[-1])) for row in first]
        return [unit(row[:-1], h, row[-1]) for row in second]

    return lambda: Net(function, values(4, 4), values(2, 5))


def products(w, x):
    return [a * b for a, b in zip(w, x, strict=True)]


def two(product):
    return lambda: Net(lambda x, a, b: product(cr.tanh(product(x, a)), b), (3, 4), (4, 2))


def linears(function, *sizes):
    return lambda: Net(function, *(nn.Linear(*size) for size in sizes))


def recurrent(x, wx, wh, b, out):
    h = np.zeros(4)
    for t in range(3):
        h = cr.tanh(x[..., t : t + 1] @ wx + h @ wh + b)
    return h @ out


def lstm(x, forget, keep, show, new, out):
    h = c = np.zeros((*x.shape[:-1], 2))
    for t in range(3):
        both = cr.concatenate([x[..., t : t + 1], h], -1)
        c = forget(both).sigmoid() * c + keep(both).sigmoid() * new(both).tanh()
        h = c.tanh() * show(both).sigmoid()
    return out(h)


def attention(x, query, key, value, out):
    return out(cr.softmax(query(x) * key(x), -1) * value(x))


#: Each way of writing a network, and the width of each of its layers.
NETWORKS = {
    "modules": (lambda: nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2)), [4, 2]),
    "neurons": (lambda: nn.MLP(3, [4, 2], "tanh"), [4, 2]),
    "matmul": (two(lambda x, w: x @ w), [4, 2]),
    "columns": (two(lambda x, w: (w.T @ x.T).T), [4, 2]),
    "einsum": (two(lambda x, w: cr.einsum("...i,ij->...j", x, w)), [4, 2]),
    "einsum, weights first": (two(lambda x, w: cr.einsum("ij,...i->...j", w, x)), [4, 2]),
    "scaled weights": (two(lambda x, w: x @ (0.5 * w)), [4, 2]),
    "squashed weights": (two(lambda x, w: x @ cr.tanh(w)), [4, 2]),
    "normalised weights": (two(lambda x, w: x @ (w / cr.norm(w))), [4, 2]),
    "masked weights": (two(lambda x, w: x @ (w * np.tri(*w.shape))), [4, 2]),
    "low-rank weights": (
        lambda: Net(lambda x, w, a, b: cr.tanh(x @ w) @ (a @ b), (3, 4), (4, 1), (1, 2)),
        [4, 2],
    ),
    "a row of weights on one input": (
        lambda: Net(lambda x, w, b, v: cr.tanh(x[..., :1] * w + b) @ v, (4,), (4,), (4, 2)),
        [4, 2],
    ),
    "values, bias first": (by_hand(lambda w, x, b: sum(products(w, x), b)), [4, 2]),
    "values, bias last": (by_hand(lambda w, x, b: sum(products(w, x)) + b), [4, 2]),
    "values, inputs first": (by_hand(lambda w, x, b: b + sum(products(x, w))), [4, 2]),
    "values, a threshold": (by_hand(lambda w, x, b: sum(products(w, x)) - b), [4, 2]),
    "values, no bias": (by_hand(lambda w, x, b: sum(products(w, x))), [4, 2]),
    "values, one input": (by_hand(lambda w, x, b: w[0] * sum(x[1:], x[0]) + b), [4, 2]),
    "an embedding": (
        lambda: nn.Sequential(
            nn.Embedding(7, 5), nn.Flatten(), nn.Linear(15, 4), nn.Tanh(), nn.Linear(4, 2)
        ),
        [5, 4, 2],
    ),
    "tied weights": (lambda: Net(lambda x, w: cr.tanh(x @ w) @ w.T, (3, 4)), [4, 3]),
    "two towers": (
        linears(
            lambda x, a, b, out: out(cr.concatenate([a(x).relu(), b(x).tanh()], -1)),
            *[(3, 4), (3, 2), (6, 1)],
        ),
        [6, 1],
    ),
    "a skip connection": (
        linears(lambda x, a, b, out: out(x + b(a(x).relu())), (3, 4), (4, 3), (3, 2)),
        [4, 3, 2],
    ),
    "two sums into one activation": (
        linears(lambda x, a, b, out: out(cr.tanh(a(x) + b(x * x))), (3, 4), (3, 4), (4, 2)),
        [4, 2],
    ),
    "batch norm": (
        lambda: nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Linear(4, 2)),
        [4, 2],
    ),
    "query, key and value": (linears(attention, (3, 4), (3, 4), (3, 4), (4, 2)), [12, 2]),
    "recurrent": (lambda: Net(recurrent, (1, 4), (4, 4), (4,), (4, 2)), [4, 4, 4, 2]),
    "LSTM": (linears(lstm, *[(3, 2)] * 4, (2, 1)), [8, 8, 8, 1]),
}


def loss_of(model, x):
    if isinstance(model.parameters()[0], cr.Value):
        return nn.mse([model(row) for row in x.tolist()], np.ones((len(x), 2)))
    return ((model(x) - 1) ** 2).mean()


@pytest.mark.parametrize("name", NETWORKS)
def test_the_three_tools_agree(name):
    build, widths = NETWORKS[name]
    model, x = build(), TOKENS if name == "an embedding" else X
    report = nn.diagnose(loss_of(model, x))
    assert [layer.width for layer in report.layers] == widths  # One for each time step.
    assert (report.findings, report.notes) == ([], [])

    units = [15, *widths[1:]] if name == "an embedding" else widths  # Three tokens of five units.
    found = nn.summary(model, x)
    folded = units[-2:] if name in ("recurrent", "LSTM") else units  # The diagram unrolls a loop.
    assert (found.depth, found.capacity) == (len(folded), sum(folded[:-1]))
    groups = [group for group in Wiring(model, x[0]).groups if group.weighted]
    depths = [group.depth for group in groups for _ in group.units]
    assert np.bincount(depths)[1:].tolist() == units


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "an embedding"])
def test_the_diagrams_weights_and_biases_give_each_units_sum(name):
    wiring = Wiring(NETWORKS[name][0](), X[0])
    for group in (group for group in wiring.groups if group.weighted):
        sums = [
            sum(weight * wiring.value(source) for source, weight in wiring.wires(unit).items())
            for unit in group.units
        ]
        assert_allclose(sums + group.biases, np.ravel(group.node.data), atol=1e-12)


def together(nodes):
    return norm(np.concatenate([np.ravel(node.grad) for node in nodes]))


def test_the_statistics_of_a_loop_are_those_of_its_nodes():
    table, wx, wh, b = Net(None, (7, 5), (5, 4), (4, 4), (4,)).parts
    out = cr.Tensor(X[:4])
    h, looked_up, sums, logits = np.zeros((16, 4)), [], [], []
    for tokens in TOKENS.T:
        looked_up.append(table[tokens])
        sums.append(looked_up[-1] @ wx + h @ wh + b)
        h = cr.tanh(sums[-1])
        logits.append(h @ out)
    loss = sum(nn.cross_entropy(z, TOKENS[:, 0] % 3) for z in logits)
    layers = nn.layer_statistics(loss)
    loss.backward()
    expected = [
        ([z], w)
        for steps, w in [(looked_up, [table]), (sums, [wx, wh]), (logits, [out])]
        for z in steps
    ]
    assert_allclose(
        [(layer.gradient_norm, layer.weight_gradient_norm) for layer in layers],
        [(together(nodes), together(weights)) for nodes, weights in expected],
    )
    assert [(x.number, x.time_step) for x in layers] == [
        (n, t) for n in (1, 2, 3) for t in (1, 2, 3)
    ]


def test_the_statistics_of_attention_are_those_of_its_nodes():
    table, *maps, out = Net(None, (7, 4), *[(2, 4, 3)] * 3, (2, 3, 4)).parts
    x = table[TOKENS]
    q, k, v = (cr.einsum("btd,hdk->bhtk", x, w) for w in maps)
    mixed = cr.softmax(q @ k.transpose(0, 1, 3, 2), -1) @ v
    change, tied = cr.einsum("bhtk,hkd->btd", mixed, out), table.T
    logits = (x + change) @ tied
    loss = nn.cross_entropy(logits.reshape(-1, 7), TOKENS.ravel())
    layers = nn.layer_statistics(loss)
    loss.backward()
    expected = [([x], [table]), ([q, k, v], maps), ([change], [out]), ([logits], [tied])]
    assert_allclose(
        [(layer.gradient_norm, layer.weight_gradient_norm) for layer in layers],
        [(together(nodes), together(weights)) for nodes, weights in expected],
    )
    assert [(x.width, x.same_weights_as) for x in layers] == [(4, 0), (18, 0), (4, 0), (7, 1)]


def test_weights_that_each_example_transposes_get_their_whole_gradient():
    w = cr.Tensor(X[:4])
    loss = sum(cr.tanh(x @ w.T).sum() for x in X)
    (layer,) = nn.layer_statistics(loss)
    loss.backward()
    assert_allclose(layer.weight_gradient_norm, norm(w.grad))


def test_a_derivative_adds_no_layers():
    model = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 6), nn.Tanh(), nn.Linear(6, 1))
    slope = cr.grad(lambda x: model(x).sum())
    curvature = cr.grad(lambda x: slope(x).sum())(cr.Tensor(X[:, :1]))
    loss = (curvature**2).mean() + (model([[0.0], [1.0]]) ** 2).mean()
    layers = nn.layer_statistics(loss)
    assert [(x.width, x.activation) for x in layers] == [(8, "tanh"), (6, "tanh"), (1, "linear")]


def test_summary_takes_a_model_that_indexes_with_its_input():
    model = Net(lambda x, table, w: table[x].reshape(len(x), -1) @ w, (7, 5), (15, 2))
    assert nn.summary(model, TOKENS).depth == len(nn.layer_statistics(model(TOKENS).sum())) == 2


def test_a_starved_branch_beside_the_longest_path_is_found():
    def towers(x, a, b, c, d, e, out):
        long, short = c(b(a(x).tanh()).tanh()), e(d(x).tanh())
        return out(cr.concatenate([long, short], -1).tanh())

    model = linears(towers, (3, 4), (4, 4), (4, 4), (3, 4), (4, 4), (8, 2))()
    assert nn.diagnose(loss_of(model, X)).findings == []
    model.parts[4].weight.data *= 1e-6
    (finding,) = nn.diagnose(loss_of(model, X)).findings
    assert (finding.kind, finding.where) == ("vanishing", "layer 2 (model.parts[4])")


def test_a_branch_that_starts_from_zero_weights_is_no_fault():
    model = linears(lambda x, w, a, b: w(x) + b(a(x)), (3, 4), (3, 2), (2, 4))()
    nn.init.zeros(model.parts[2])
    assert nn.diagnose(loss_of(model, X)).findings == []


def test_the_report_says_what_it_did_not_examine():
    model = NETWORKS["modules"][0]()
    model[0].freeze()
    report = nn.diagnose(loss_of(model, X))
    assert (nn.summary(model).depth, len(report.layers)) == (2, 1)
    assert "Not examined: model[0].weight. Frozen" in str(report)
    assert "Not examined: model[0].weight. Frozen" in report._repr_html_()

    summed = Net(lambda x, w: (x[:, :, None] * x[:, None] * w).sum(1), (3, 3))
    assert "Not examined: model.parts[0]." in str(nn.diagnose(loss_of(summed, X)))


def test_the_report_says_when_it_had_to_guess_the_weights():
    w = cr.Tensor(X[:3])
    assert "taken for the data" in nn.diagnose((cr.Tensor(X) @ w).sum()).notes[0]
    assert not nn.diagnose((X @ w).sum()).notes


@pytest.mark.parametrize("multiply", [products, lambda w, x: products(x, w)])
def test_data_in_values_is_not_taken_for_weights(multiply):
    first, second = values(4, 3), values(1, 4)
    hidden = [[cr.tanh(sum(multiply(w, x))) for w in first] for x in values(5, 3)]
    loss = sum(sum(multiply(second[0], h)) ** 2 for h in hidden)
    layers = nn.layer_statistics(loss)
    loss.backward()
    assert [layer.width for layer in layers] == [4, 1]
    assert_allclose(layers[0].weight_gradient_norm, together(w for row in first for w in row))


def test_rows_picked_from_a_table_are_an_embedding():
    def on_values(x, table, first, second):
        h = [cr.tanh(sum(products(w, table[2]))) for w in first]
        return [sum(products(w, h)) for w in second]

    for model in (
        Net(on_values, values(7, 5), values(4, 5), values(2, 4)),
        Net(lambda x, table, a, b: cr.tanh(table[2] @ a) @ b, (7, 5), (5, 4), (4, 2)),
    ):
        assert [layer.width for layer in nn.layer_statistics(cr.sum(model(None)))] == [5, 4, 2]
        assert nn.summary(model, X).depth == 3


def test_products_of_inputs_are_drawn_but_are_no_layer():
    model = Net(lambda x, unit: unit([x[0] * x[1] + x[1] * x[2] + x[0] * x[2]]), nn.Neuron(1))
    assert [group.depth for group in Wiring(model, X[0]).groups if group.weighted] == [1]
