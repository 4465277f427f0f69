import pytest

import chainrule as cr
from chainrule import Value, nn


@pytest.mark.parametrize("activation", ["relu", "tanh", "leaky_relu", "linear", lambda z: z * z])
@pytest.mark.parametrize("tied", [False, True])
def test_a_layer_records_what_its_neurons_would(activation, tied):
    layer = nn.Layer(3, 4, activation=activation)
    inner = Value(0.5) * 2
    if tied:
        layer.neurons[2].w[0] = inner

    def described(outputs):
        total = sum(outputs) + inner
        total.backward()
        explanation = cr.explain(total)
        scopes = explanation.scopes.values()
        units = [[call.module for call in scope if call.module is not layer] for scope in scopes]
        return explanation.table(limit=None), units, inner.grad

    inputs = [inner, Value(-1), 2]
    assert described(layer(inputs)) == described([neuron(inputs) for neuron in layer.neurons])


def test_a_neuron_refuses_the_wrong_number_of_inputs():
    for model in (nn.Neuron(3), nn.Layer(3, 2), nn.MLP(3, [2, 1])):
        with pytest.raises(ValueError, match="3 inputs, got 4"):
            model([1, 2, 3, 4])
