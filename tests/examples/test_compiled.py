"""The course programs compile as they are written, and their steps equal eager code."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule._support import trees
from tests.examples.programs import load

pytest.importorskip("numba")

NAMES = """xor two_moons next_character rnn_last_step rnn_every_step lstm transformer
physics_informed digits_convnet"""


def losses(name, compiled):
    program = load(name)
    optimizer, state = nn.SGD(program.parameters, 1e-3, momentum=0.9), program.state
    carries = state is not None

    def eager(*batch):
        optimizer.zero_grad()
        result = program.function(*batch)
        loss = result[0] if carries else result
        loss.backward()
        optimizer.step()
        return trees.map_leaves(lambda node: node.data, result)

    step = cr.compile(program.function, optimizer, has_aux=carries) if compiled else eager
    found = []
    for number in range(4):
        result = step(*program.batch(number), *[state] * carries)
        loss, state = result if carries else (result, None)
        found.append(float(loss))
    assert not compiled or step.compilations == 1
    return np.hstack([found, *(np.ravel(p.data) for p in program.parameters)])


@pytest.mark.parametrize("name", NAMES.split())
def test_a_compiled_step_equals_eager_code(name):
    if name == "digits_convnet":
        pytest.importorskip("sklearn")
    np.testing.assert_allclose(losses(name, True), losses(name, False), rtol=1e-7, atol=1e-9)
