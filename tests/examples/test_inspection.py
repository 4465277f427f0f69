"""`summary`, `diagnose` and `gradient_flow` on the course programs."""

from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn, viz
from chainrule.autograd.graph import ancestors
from tests.examples.programs import NAMES, load


def flat(nested):
    return [x for item in nested for x in flat(item)] if isinstance(nested, list) else [nested]


def matrices(*modules):
    return [([module.weight], [module.weight]) for module in modules]


def neurons(m):
    return [
        (flat([list(n.w) for n in layer.neurons]), [n.w[0] for n in layer.neurons])
        for layer in m.model.layers
    ]


def on_values(m):
    w = m.weights
    groups = [["query", "key", "value"], ["mix"], ["up"], ["down"], ["output"]]
    return [(flat([w["token"], w["position"]]), flat(w["token"]))] + [
        (flat([w[name] for name in group]), [row[0] for name in group for row in w[name]])
        for group in groups
    ]


def transformer(m):
    layers = [([m.model.token.weight, m.model.position.weight], [m.model.token.weight])]
    for block in m.model.blocks:
        maps = [
            x.weight for x in (block.attention.query, block.attention.key, block.attention.value)
        ]
        layers += [(maps, maps), *matrices(block.attention.mix, block.up, block.down)]
    return layers + matrices(m.model.output)


#: For each layer, its weights, and one weight of each of its sums. An op that reads that weight has
#: the same gradient as the sum that it is part of.
WEIGHTS = {
    "sigmoid_neuron": lambda m: [([m.w0, m.w1], [m.w0])],
    "xor": neurons,
    "two_moons": neurons,
    "value_transformer": on_values,
    "next_character": lambda m: [([w], [w]) for w in (m.table, *m.weights, m.W_out)],
    "rnn_last_step": lambda m: [([m.Wx, m.Wh], [m.Wx]), *matrices(m.readout)],
    "rnn_every_step": lambda m: [
        ([m.input_to_hidden.weight, m.hidden_to_hidden.weight], [m.input_to_hidden.weight]),
        *matrices(m.readout),
    ],
    "lstm": lambda m: [([m.table], [m.table]), *matrices(m.gates, m.readout)],
    "transformer": transformer,
    "physics_informed": lambda m: matrices(*list(m.model)[::2]),
    "digits_convnet": lambda m: matrices(m.model[0], m.model[3], m.model[7]),
    "logistic_regression": lambda m: [([m.w], [m.w])],
}
#: The positions of the transformer on Values share weights, but none is computed from the last.
LOOPS = ("rnn_last_step", "rnn_every_step", "lstm")


def together(nodes):
    return np.linalg.norm(np.concatenate([np.ravel(node.grad) for node in nodes]))


def readers(nodes, weights):
    """Without a penalty's w * w, and without the products in a derivative."""
    weights = set(weights)
    found = [x for x in nodes if len(weights.intersection(x.inputs)) == 1]
    found = [x for x in found if len(set(x.inputs)) == len(x.inputs)]
    return [x for x in found if x.op is found[-1].op]


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_the_layers_are_the_authors_and_their_numbers_are_those_of_the_nodes(name, watched):
    program = load(name)
    with cr.watch() if watched else nullcontext():
        loss = program.loss()
    report = nn.diagnose(loss, program.model)
    assert report.findings == []
    assert len({x.number for x in report.layers}) == nn.summary(loss).depth == len(program.layers)
    steps = max((x.time_step for x in report.layers), default=0)
    assert steps == (program.time_steps if name in LOOPS else 0)

    loss.backward()
    nodes, expected = ancestors([loss]), []
    tanhs = [node for node in nodes if node.op is cr.tanh]
    for number, (weights, markers) in enumerate(WEIGHTS.get(name, lambda _: [])(program.source), 1):
        sums = readers(nodes, markers)
        if name == "next_character" and 2 <= number <= 6:  # Batch norm comes before the tanh.
            sums = tanhs[number - 2].inputs
        looped = name in LOOPS and len(sums) > 1
        for step, part in enumerate([[z] for z in sums], 1) if looped else [(0, sums)]:
            expected.append((number, step, together(part), together(weights)))
    found = [
        (x.number, x.time_step, x.gradient_norm, x.weight_gradient_norm) for x in report.layers
    ]
    assert_allclose(found, expected)


@pytest.mark.parametrize("name", WEIGHTS)
def test_training_raises_no_alarm(name):
    program = load(name)
    slow = name in ("two_moons", "value_transformer")
    optimizer = getattr(program.source, "optimizer", None) or nn.SGD(program.parameters, 0.2)
    first = program.loss().item()
    for step in range(6 if slow else 40):
        state = () if program.state is None else (program.state,)
        result = program.function(*program.batch(step), *state)
        loss = result[0] if state else result
        optimizer.zero_grad()
        loss.backward()
        if step == 3:
            assert nn.diagnose(loss, program.model).findings == []
        optimizer.step()
    loss = program.loss()
    assert loss.item() < first
    assert nn.diagnose(loss, program.model).findings == []


@pytest.mark.parametrize("name", ["next_character", "lstm", "rnn_every_step", "transformer"])
def test_the_summary_of_a_function_counts_every_parameter(name):
    program = load(name)
    found, count = nn.summary(program.loss), sum(p.size for p in program.parameters)
    assert found.parameters == sum(row.parameters for row in found.rows) == count


def test_places_have_the_names_that_watch_found():
    names = [x.name for x in nn.layer_statistics(cr.watch(load("value_transformer").loss)())]
    assert names[3] == "layer 4 (weights['up'] in feed_forward)"
    names = {x.name for x in nn.layer_statistics(cr.watch(load("lstm").loss)())}
    assert {"layer 2 (z in lstm_cell)", "layer 3 (logits in compute_loss)"} < names


@pytest.mark.parametrize("name", LOOPS)
def test_the_gradient_of_a_loop_is_plotted_by_time_step_with_no_spike(name):
    ax = viz.gradient_flow(load(name).loss())
    assert ax.get_xlabel() == "time step"
    assert ax.lines
    for line in ax.lines:
        assert list(line.get_xdata()) == list(range(1, 26))
        assert abs(np.diff(np.log(line.get_ydata()))).max() < np.log(2)


def test_the_plot_names_the_layers():
    ax = viz.gradient_flow(load("transformer").loss())
    assert ax.get_xticklabels()[1].get_text().split() == ["2", "query", "key", "value"]
