"""Compiled steps beside CasADi, jax.jit and our own eager steps."""

import os
import tempfile
import time
from functools import partial
from itertools import pairwise

import course
import course_engines
import numpy as np
from course_engines import eager_stepper, first_losses, jax_cross_entropy, jax_stepper
from harness import OURS, compare, duration, isolated, main, measure, row, table

RATE = 0.01

# A scalar graph: a 2-16-16-1 network on 100 points, written with bare operators.


def scalar_problem():
    random = np.random.default_rng(0)
    points = random.normal(size=(100, 2))
    labels = np.where(points[:, 0] * points[:, 1] > 0, 1.0, -1.0)
    return random.uniform(-1, 1, 337).tolist(), points.tolist(), labels.tolist()


def scalar_loss(weights, points, labels, relu):
    total = 0.0
    for h, label in zip(points, labels, strict=True):
        supply = iter(weights)
        for width in 16, 16, 1:
            z = [sum((next(supply) * x for x in h), next(supply)) for _ in range(width)]
            h = z if width == 1 else [relu(each) for each in z]
        total = total + relu(1.0 - label * h[0])
    return total / len(points) + 1e-4 * sum(w * w for w in weights)


def scalar_compiled():
    import chainrule as cr

    start, points, labels = scalar_problem()
    weights = [cr.Value(w) for w in start]
    step = cr.compile(lambda: scalar_loss_of(weights, points, labels), params=weights)
    return lambda: (step(), weights[0].grad, weights[100].grad)


def scalar_loss_of(weights, points, labels):
    return scalar_loss(weights, points, labels, lambda v: v.relu())


def scalar_casadi():
    import casadi

    start, points, labels = scalar_problem()
    w = casadi.SX.sym("w", len(start))
    loss = scalar_loss(casadi.vertsplit(w), points, labels, lambda v: casadi.fmax(v, 0))
    function = casadi.Function("f", [w], [loss, casadi.densify(casadi.gradient(loss, w))])
    # Buffers are CasADi's quickest way in and out: a call converts and allocates nothing.
    buffer, evaluate = function.buffer()
    given, value, gradient = np.array(start), np.zeros(1), np.zeros(len(start))
    buffer.set_arg(0, memoryview(given))
    buffer.set_res(0, memoryview(value))
    buffer.set_res(1, memoryview(gradient))

    def step(_keep=(buffer, given)):
        evaluate()
        return value[0], gradient[0], gradient[100]

    return step


# Matrix networks in float32, with cross-entropy.


def problem(widths, batch):
    random = np.random.default_rng(0)
    layers = [
        (np.float32(random.normal(size=(b, a)) / a**0.5), np.zeros(b, np.float32))
        for a, b in pairwise(widths)
    ]
    x = np.float32(random.normal(size=(batch, widths[0])))
    return layers, x, random.integers(0, widths[-1], batch)


def our_training(widths, batch, method="SGD", activation="relu"):
    from chainrule import nn

    layers, x, y = problem(widths, batch)
    parts = []
    for weight, bias in layers:
        parts += [nn.Linear(*weight.shape[::-1]), nn.Tanh() if activation == "tanh" else nn.ReLU()]
        parts[-2].astype("float32").load_state_dict({"weight": weight, "bias": bias})
    model = nn.Sequential(*parts[:-1])
    return model, getattr(nn, method)(model.parameters(), RATE), x, y


def our_convolution(batch):
    from chainrule import nn

    nn.seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3), nn.ReLU(), nn.Flatten(), nn.Dropout(0.2), nn.Linear(64, 10)),
    ).astype("float32")
    _, x, y = problem((64, 10), batch)
    return model, nn.Adam(model.parameters(), RATE), x.reshape(-1, 1, 8, 8), y


def set_up(widths, *rest):
    return our_convolution(*rest) if widths == "convolution" else our_training(widths, *rest)


def compiled_step(*case):
    import chainrule as cr
    from chainrule import nn

    model, optimizer, x, y = set_up(*case)
    step = cr.compile(lambda x, y: nn.cross_entropy(model(x), y), optimizer=optimizer)
    return lambda: step(x, y)


def eager_step(*case):
    from chainrule import nn

    model, optimizer, x, y = set_up(*case)
    return eager_stepper(lambda x, y: nn.cross_entropy(model(x), y), optimizer, (x, y))


def jax_step(widths, batch, method="SGD", activation="relu"):
    import jax

    layers, x, y = problem(widths, batch)
    params = [array for weight, bias in layers for array in (weight.T, bias)]

    def loss_of(params, h, y):
        for place in range(0, len(params), 2):
            h = (getattr(jax.nn, activation)(h) if place else h) @ params[place] + params[place + 1]
        return jax_cross_entropy(h, y)

    return jax_stepper(loss_of, params, (x, y), method, RATE)


def compiled(*case):
    return first_losses(compiled_step(*case))


def eager(*case):
    return first_losses(eager_step(*case))


def jitted(*case):
    return first_losses(jax_step(*case))


def titled(*cases):
    def title(widths, batch, *rest):
        name = widths if isinstance(widths, str) else "-".join(map(str, widths))
        return ", ".join([name, f"batch {batch}", *rest])

    return {title(*case): case for case in cases}


SMALL, DIGITS = ((2, 16, 16, 2), 100), ((64, 64, 32, 10), 32)
LARGE = (784, 256, 128, 10), 128


def scalar():
    cases, peers = {"64,000 ops, value and gradient": ()}, {"CasADi SX": scalar_casadi}
    compare("Scalar graph", cases, scalar_compiled, peers, tolerance=1e-9)


def sizes():
    cases = titled(
        *(SMALL, DIGITS),
        *((*SMALL, "Adam"), (*DIGITS, "Adam"), (*SMALL, "SGD", "tanh")),
        *(((2, 8, 2), 8), ((2, 16, 16, 2), 1000), ((64, 128, 128, 10), 64), LARGE),
    )
    compare("Compiled MLP", cases, compiled, {"`jax.jit`": jitted}, tolerance=1e-4)


def against_eager():
    cases = titled(
        *(SMALL, DIGITS, ((64, 128, 128, 10), 256, "Adam", "tanh"), LARGE, (*LARGE, "Adam")),
        *(((1024, 1024, 1024, 10), 512), ("convolution", 32), ("convolution", 512)),
    )
    compare("Compiled beside eager", cases, compiled, {"eager": eager}, tolerance=1e-4)


def course_step(engine, model, sizes, processor=None):
    if processor:  # numba reads this as it is imported, which `cr.compile` does.
        os.environ["NUMBA_CPU_NAME"] = processor
    return course.training(engine, model, sizes)


def generic():
    """Only the compiler is held to the oldest instructions. NumPy uses the processor's own."""
    cases = {
        title.format(*sizes): (model, sizes)
        for model, (title, shapes) in list(course.MODELS.items())[:6]
        for sizes in (shapes[0], shapes[-1])
    }
    ours = partial(course_step, course_engines.compiled, processor="generic")
    peers = {"eager": partial(course_step, course_engines.eager)}
    compare("Compiled for a generic processor", cases, ours, peers, 0.08, 1e-4)


def first_step(engine, case, cache=None):
    """Seconds until the first step is done, in a new process and for a second model in it."""
    if cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
    times = []
    for _ in range(2):
        start = time.perf_counter()
        engine(*case)()
        times.append(time.perf_counter() - start)
    return times


def startup():
    """Imports count. To pay off is to have saved, over eager steps, the time to the first one."""
    with tempfile.TemporaryDirectory() as cache:
        cold, _ = isolated(first_step, compiled_step, SMALL, cache)
        warm, again = isolated(first_step, compiled_step, SMALL, cache)
        scalar_warm, scalar_again = isolated(first_step, scalar_compiled, (), cache)
    jax_first, jax_again = isolated(first_step, jax_step, SMALL)
    [(_, times)] = measure({"": SMALL}, {OURS: compiled, "eager": eager}, 0.05, 1e-4)
    slow, quick = times["eager"], times[OURS]
    table("Time to the first step of 2-16-16-2", OURS, "`jax.jit`", "Pays off against eager after")
    for title, ours, theirs in [
        ("new process, cold cache", cold, jax_first),
        ("new process, warm cache", warm, jax_first),
        ("another model in that process", again, jax_again),
    ]:
        row(title, duration(ours), duration(theirs), f"{ours / (slow - quick):,.0f} steps")
    row("64,000 scalar ops, new process, warm cache", duration(scalar_warm), "", "")
    row("64,000 scalar ops, another graph in that process", duration(scalar_again), "", "")


SECTIONS = {
    "scalar": scalar,
    "sizes": sizes,
    "eager": against_eager,
    "generic": generic,
    "startup": startup,
}

if __name__ == "__main__":
    main(SECTIONS, __doc__)
