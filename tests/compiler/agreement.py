"""The reference for every test here: the same step, taken eagerly."""

import copy

import numpy as np

import chainrule as cr


def eager_step(function, parameters, *args, optimizer=None):
    for parameter in parameters:
        parameter.grad = 0.0 if isinstance(parameter, cr.Value) else None
    loss = function(*args)
    loss.backward()
    if optimizer is not None:
        optimizer.step()
    return loss.item()


def assert_close(found, expected, tolerance=1e-11, floor=1e-300):
    """Equal in type and shape, in where the nans and infinities lie, and nearly in value."""
    if expected is None or type(expected) is float:
        assert type(found) is type(expected)
    if expected is not None:
        found, expected = np.asarray(found), np.asarray(expected)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0.0))
        np.testing.assert_allclose(
            found.astype(float), expected.astype(float), tolerance, tolerance * scale + floor
        )


def assert_agrees(function, parameters, *batches, step=None, **closeness):
    """The compiled function gives the eager loss and gradients, on each batch in turn."""
    step = step or cr.compile(function, params=parameters)
    for batch in batches or [()]:
        expected = eager_step(function, parameters, *batch)
        gradients = [copy.copy(parameter.grad) for parameter in parameters]
        for parameter in parameters:
            parameter.grad = 123.0
        assert_close(step(*batch), expected, **closeness)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            assert_close(parameter.grad, gradient, **closeness)
    return step


def assert_trains_alike(model, loss, make_optimizer, batches, between=None, tolerance=1e-9):
    """Train `model` compiled and a copy of it eagerly; `between(model, optimizer, i)` meddles."""
    twin = copy.deepcopy(model)
    ours, theirs = make_optimizer(model.parameters()), make_optimizer(twin.parameters())
    step = cr.compile(lambda *batch: loss(model, *batch), optimizer=ours)
    for count, batch in enumerate(batches):
        if between:
            between(model, ours, count)
            between(twin, theirs, count)
        expected = eager_step(loss, twin.parameters(), twin, *batch, optimizer=theirs)
        assert_close(step(*batch), expected, tolerance)
    for found, expected in (model, twin), (ours, theirs):
        assert found.state_dict().keys() == expected.state_dict().keys()
        for name, array in expected.state_dict().items():
            assert_close(found.state_dict()[name], array, tolerance, 1e-14)
    return step
