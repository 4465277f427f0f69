"""One training step of a `Problem` in each engine.

Each peer gets its own fused layers and losses. JAX's weights are donated, and its batch is on
the device already.
"""

from types import SimpleNamespace

import numpy as np
from course_models import Layer, Network

SHARED = "concatenate", "diag", "exp", "log", "sqrt", "tanh", "where"


def functions(library, names, **others):
    """An older checkout may lack a function. Only the models that use it fail then."""
    found = {name: getattr(library, name) for name in (*SHARED, *names) if hasattr(library, name)}
    return SimpleNamespace(**found, **others)


def converted(weights, convert):
    """`weights` in the same nesting, with each array, `Layer` and `Network` converted."""
    if isinstance(weights, dict):
        return {name: converted(item, convert) for name, item in weights.items()}
    if isinstance(weights, list):
        return [converted(item, convert) for item in weights]
    return convert(weights)


def loaded(problem, nn, parameter, state_array):
    """The weights in a library with PyTorch's layers, and an optimiser's list of them."""
    parameters = []

    def module(item):
        if isinstance(item, Network):
            parts = [part for layer in item.layers for part in (module(layer), nn.ReLU())]
            network = nn.Sequential(*parts[:-1])
            return nn.to_scalar(network) if hasattr(nn, "to_scalar") else network
        padding = {"padding": 1} if item.kind == "Conv2d" else {}
        layer = getattr(nn, item.kind)(*item.sizes, **padding)
        layer = layer.astype("float32") if hasattr(layer, "astype") else layer
        layer.load_state_dict(converted(item.state, state_array))
        return layer

    def convert(item):
        is_array = isinstance(item, np.ndarray)
        item = parameter(item) if is_array else module(item)
        parameters.extend([item] if is_array else item.parameters())
        return item

    return converted(problem.weights, convert), parameters


def eager_stepper(loss_of, optimizer, batch):
    def step():
        optimizer.zero_grad()
        loss = loss_of(*batch)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def our_training(problem):
    import chainrule as cr
    from chainrule import nn

    xp = functions(
        cr,
        ("cholesky", "gelu", "relu", "sigmoid", "softmax", "solve", "split"),
        cross_entropy=nn.cross_entropy,
        derivative=lambda f: cr.grad(lambda x: f(x).sum()),
        max_pool=nn.MaxPool2d(2),
        scores=lambda network, x: cr.stack([network(point) for point in x]),
    )
    p, parameters = loaded(problem, nn, cr.Tensor, np.array)
    optimizer, loss = getattr(nn, problem.method)(parameters, problem.rate), problem.loss
    return lambda *batch: loss(xp, p, *batch), optimizer


def eager(problem):
    return eager_stepper(*our_training(problem), problem.batch)


def compiled(problem):
    import chainrule as cr

    loss_of, optimizer = our_training(problem)
    step, batch = cr.compile(loss_of, optimizer=optimizer), problem.batch
    return lambda: step(*batch)


def pytorch(problem):
    import torch

    def derivative(f):
        def slopes(x):
            x = x if x.requires_grad else x.detach().requires_grad_()
            return torch.autograd.grad(f(x).sum(), x, create_graph=True)[0]

        return slopes

    xp = functions(
        torch,
        ("relu", "sigmoid", "softmax"),
        cholesky=torch.linalg.cholesky,
        cross_entropy=torch.nn.functional.cross_entropy,
        derivative=derivative,
        gelu=torch.nn.functional.gelu,
        max_pool=torch.nn.MaxPool2d(2),
        scores=lambda network, x: network(x)[:, 0],
        solve=torch.linalg.solve,
        split=torch.chunk,
    )
    p, parameters = loaded(
        problem, torch.nn, lambda array: torch.tensor(array, requires_grad=True), torch.tensor
    )
    fastest = {"fused": True} if problem.method == "Adam" else {}
    optimizer = getattr(torch.optim, problem.method)(parameters, problem.rate, **fastest)
    batch = [torch.tensor(array) for array in problem.batch]
    return eager_stepper(lambda *batch: problem.loss(xp, p, *batch), optimizer, batch)


def jax_cross_entropy(logits, labels, ignore_index=None):
    import jax
    import jax.numpy as jnp

    picked = jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1, mode="clip")[:, 0]
    return -picked.mean(where=None if ignore_index is None else labels != ignore_index)


def jax_stepper(loss_of, params, batch, method, rate):
    """A jitted step of SGD or Adam on `loss_of(params, *batch)`, where `params` is a flat list."""
    import jax
    import jax.numpy as jnp

    # Dispatching on the calling thread is the quicker for a step that is waited for.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    params, batch, state = list(map(jnp.array, params)), list(map(jnp.asarray, batch)), ()
    if method == "Adam":
        state = jnp.float32(0), *([jnp.zeros_like(p) for p in params] for _ in range(2))

    def update(params, state, *batch):
        loss, directions = jax.value_and_grad(loss_of)(params, *batch)
        if state:
            t = state[0] + 1
            means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, state[1], directions)
            squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, state[2], directions)
            directions = jax.tree.map(
                lambda m, s: m / (1 - 0.9**t) / (jnp.sqrt(s / (1 - 0.999**t)) + 1e-8),
                means,
                squares,
            )
            state = t, means, squares
        return loss, jax.tree.map(lambda p, d: p - rate * d, params, directions), state

    update = jax.jit(update, donate_argnums=(0, 1))

    def step():
        nonlocal params, state
        loss, params, state = update(params, state, *batch)
        return loss.block_until_ready()

    return step


def jitted(problem):
    import jax
    import jax.numpy as jnp

    def scores(network, x):
        for layer in network[:-1]:
            x = jax.nn.relu(layer(x))
        return network[-1](x)[:, 0]

    # With the channels last, XLA is up to twice as quick. It drops the transposes that cancel.
    def convolve(w, b, x):
        layout = "NHWC", "HWIO", "NHWC"
        x, w = x.transpose(0, 2, 3, 1), w.transpose(2, 3, 1, 0)
        y = jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout)
        return y.transpose(0, 3, 1, 2) + b[:, None, None]

    def max_pool(x):
        batch, channels, height, width = x.shape
        windows = x.transpose(0, 2, 3, 1).reshape(batch, height // 2, 2, width // 2, 2, channels)
        return windows.max((2, 4)).transpose(0, 3, 1, 2)

    xp = functions(
        jnp,
        ("split",),
        cholesky=jnp.linalg.cholesky,
        cross_entropy=jax_cross_entropy,
        derivative=lambda f: jax.grad(lambda x: f(x).sum()),
        gelu=lambda x: jax.nn.gelu(x, approximate=False),
        max_pool=max_pool,
        relu=jax.nn.relu,
        scores=scores,
        sigmoid=jax.nn.sigmoid,
        softmax=jax.nn.softmax,
        solve=jnp.linalg.solve,
    )
    layers = {
        "Linear": lambda w, b, x: x @ w + b,
        "LayerNorm": lambda w, b, x: jax.nn.standardize(x, epsilon=1e-5) * w + b,
        "Conv2d": convolve,
    }

    def convert(item):
        if isinstance(item, Network):
            return converted(item.layers, convert)
        if not isinstance(item, Layer):
            return item
        weight = item.state["weight"].T if item.kind == "Linear" else item.state["weight"]
        return jax.tree_util.Partial(layers[item.kind], weight, item.state["bias"])

    params, nesting = jax.tree.flatten(converted(problem.weights, convert))

    def loss_of(params, *batch):
        return problem.loss(xp, nesting.unflatten(params), *batch)

    return jax_stepper(loss_of, params, problem.batch, problem.method, problem.rate)


def first_losses(step):
    """Take three steps, so that the comparison of results covers the gradients and the update."""
    first = [float(step()) for _ in range(3)]
    return lambda: (step(), first)[1]
