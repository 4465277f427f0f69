"""The losses of each course program follow a version written in PyTorch.

A PyTorch version takes the example's source, its parameters in order, and one batch.
"""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from chainrule._support import trees
from tests.examples.programs import NAMES, load

torch = pytest.importorskip("torch")
F = torch.nn.functional
torch.set_num_threads(1)  # On arrays this small, threads only wait for each other.
pytest.importorskip("sklearn")
pytest.importorskip("pandas")


def sigmoid_neuron(m, p, x0, x1):
    return torch.sigmoid(p[0] * x0 + p[1] * x1 + p[2])


def circuit(m, p, *_):
    return 2 * (p[0] * p[1] + torch.maximum(p[2], p[3]))


def perceptron(p, x, widths, activation):
    """Each neuron's weights are followed by its bias."""
    rest = torch.stack(p)
    for number, width in enumerate(widths, 1):
        size = width * (x.shape[1] + 1)
        layer, rest = rest[:size].reshape(width, -1), rest[size:]
        x = F.linear(x, layer[:, :-1], layer[:, -1])
        x = activation(x) if number < len(widths) else x[:, 0]
    return x


def xor(m, p, points, targets):
    return F.mse_loss(perceptron(p, points, [2, 1], torch.tanh), targets)


def two_moons(m, p, points, labels):
    scores = perceptron(p, points, [16, 16, 1], F.relu)
    return F.relu(1 - labels * scores).mean() + 1e-4 * torch.stack(p).square().sum()


def attend(q, k, v, heads, **mask):
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(-2, -3) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, **mask).transpose(-2, -3).flatten(-2)


def value_transformer(m, p, name):
    shapes = {key: (len(rows), len(rows[0])) for key, rows in m.weights.items()}
    parts = torch.stack(p).split([rows * columns for rows, columns in shapes.values()])
    w = {key: part.reshape(shapes[key]) for key, part in zip(shapes, parts, strict=True)}
    tokens = torch.tensor([m.alphabet.index(letter) for letter in f".{name}."])
    x = w["token"][tokens[:-1]] + w["position"][: len(tokens) - 1]
    normed = F.rms_norm(x, [m.width], eps=1e-5)
    q, k, v = (F.linear(normed, w[key]) for key in ("query", "key", "value"))
    x = x + F.linear(attend(q, k, v, m.n_heads, is_causal=True), w["mix"])
    x = x + F.linear(F.linear(F.rms_norm(x, [m.width], eps=1e-5), w["up"]).relu(), w["down"])
    return F.cross_entropy(F.linear(x, w["output"]), tokens[1:])


def next_character(m, p, x, y):
    h = F.embedding(x, p[0]).flatten(1)
    for weight, gain, bias in zip(p[1:6], p[6:11], p[11:16], strict=True):
        h = F.batch_norm(h @ weight, None, None, gain, bias, training=True).tanh()
    return F.cross_entropy(h @ p[16] + p[17], y)


def rnn_last_step(m, p, x, y):
    h = x.new_zeros(len(x), m.hidden_size)
    for column in x.unbind(1):
        h = torch.rnn_tanh_cell(column, h, p[0].T, p[1].T, p[2])
    return F.mse_loss(F.linear(h, *p[3:]), y)


def rnn_every_step(m, p, x, y, h):
    states = [h := torch.rnn_tanh_cell(column, h, p[0], p[2], p[1]) for column in x.unbind(1)]
    return F.cross_entropy(F.linear(torch.stack(states, 1), *p[3:]).transpose(1, 2), y), h


def lstm(m, p, x, y, state):
    weights, states = p[1].split([m.embedding_size, m.hidden_size], 1), []
    for column in F.embedding(x, p[0]).unbind(1):
        state = torch.lstm_cell(column, state, *weights, p[2])
        states.append(state[0])
    return F.cross_entropy(F.linear(torch.stack(states, 1), *p[3:]).transpose(1, 2), y), state


def transformer(m, p, x, y):
    w = dict(zip(dict(m.model.named_parameters()), p, strict=True))

    def linear(name, h):
        return F.linear(h, w[f"{name}.weight"], w.get(f"{name}.bias"))

    def norm(name, h):
        return F.layer_norm(h, h.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])

    mask = torch.ones(m.length, m.length).tril().bool() & (x != m.PAD)[:, None, None]
    h = F.embedding(x, w["token.weight"]) + w["position.weight"]
    for block in ("blocks.0", "blocks.1"):
        normed = norm(f"{block}.norm1", h)
        q, k, v = (linear(f"{block}.attention.{key}", normed) for key in ("query", "key", "value"))
        h = h + linear(f"{block}.attention.mix", attend(q, k, v, 4, attn_mask=mask))
        h = h + linear(f"{block}.down", F.gelu(linear(f"{block}.up", norm(f"{block}.norm2", h))))
    return F.cross_entropy(linear("output", norm("norm", h)).transpose(1, 2), y)


def physics_informed(m, p, x):
    def model(x):
        return F.linear(F.linear(F.linear(x, *p[:2]).tanh(), *p[2:4]).tanh(), *p[4:])

    (slope,) = torch.autograd.grad(model(x.requires_grad_()).sum(), x, create_graph=True)
    (bend,) = torch.autograd.grad(slope.sum(), x, create_graph=True)
    residual = bend + torch.pi**2 * torch.sin(torch.pi * x)
    return residual.square().mean() + 10 * model(torch.tensor(m.ends)).square().mean()


def digits_convnet(m, p, x, y):
    for layer in (p[:2], p[2:4]):
        x = F.max_pool2d(F.conv2d(x, *layer, padding=1).relu(), 2)
    return F.cross_entropy(F.linear(x.flatten(1), *p[4:]), y)


def logistic_regression(m, p, features, passed):
    return F.binary_cross_entropy_with_logits(features @ p[0] + p[1], passed.double())


def gaussian_process(m, p, _):
    length, signal, noise = p[0].exp()
    x, y = torch.tensor(m.x), torch.tensor(m.y)
    kernel = signal**2 * torch.exp(-0.5 * ((x[:, None] - x) / length) ** 2)
    covariance = kernel + noise**2 * torch.eye(len(x), dtype=x.dtype)
    return -torch.distributions.MultivariateNormal(0 * y, covariance).log_prob(y)


def to_torch(argument):
    if isinstance(argument, str):
        return argument
    is_node = isinstance(argument, cr.Value | cr.Tensor)
    return torch.tensor(np.array(argument.data if is_node else argument))


def same_optimizer(ours, parameters):
    settings = {"momentum": ours.momentum} if isinstance(ours, nn.SGD) else {}
    return getattr(torch.optim, type(ours).__name__)(parameters, lr=ours.lr, **settings)


@pytest.mark.parametrize("name", NAMES)
def test_the_losses_follow_pytorch(name):
    program = load(name)
    ours = getattr(program.source, "optimizer", None) or nn.SGD(program.parameters, 0.005)
    parameters = [to_torch(p).requires_grad_() for p in program.parameters]
    theirs = same_optimizer(ours, parameters)
    our_state = [] if program.state is None else [program.state]
    their_state = trees.map_leaves(torch.tensor, our_state)
    losses = []
    for step in range(3 if name in ("two_moons", "value_transformer") else 10):
        batch = program.batch(step)
        expected = globals()[name](program.source, parameters, *map(to_torch, batch), *their_state)
        loss = program.function(*batch, *our_state)
        if our_state:
            (loss, *our_state), (expected, *their_state) = loss, expected
            our_state = trees.map_leaves(cr.Tensor.detach, our_state)
            their_state = trees.map_leaves(torch.detach, their_state)
        losses.append((loss.item(), expected.item()))
        for optimizer, end in ((ours, loss), (theirs, expected)):
            optimizer.zero_grad()
            end.backward()
            optimizer.step()
    found, wanted = np.transpose(losses)
    assert len(set(found)) == len(found)  # The weights did move.
    np.testing.assert_allclose(found, wanted, rtol=1e-8)


@pytest.mark.parametrize("show", [cr.explain, viz.draw])
def test_a_tensor_of_pytorch_is_recognised(show):
    with pytest.raises(TypeError, match="PyTorch's"):
        show(torch.ones(1))
