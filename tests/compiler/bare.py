"""Bare programs. With no eager step behind them, a wrong nan cannot hide."""

from unittest import mock

import numpy as np

from chainrule.autograd.ops.operands import FLOAT64
from chainrule.compiler.lower import memory
from chainrule.compiler.lower.array_code import TensorBuilder
from chainrule.compiler.lower.instructions import Buffer, View
from chainrule.compiler.lower.program import Program

MARGIN, UNTOUCHED = 100, -7e18


def program_of(function, *arrays):
    builder = TensorBuilder()
    buffers = [Buffer(x.size, x.dtype, port=port) for port, x in enumerate(arrays)]
    result = function(*(View(builder, b, x.shape) for b, x in zip(buffers, arrays, strict=True)))
    # The copy puts the result itself among the temporaries, which `in_machine` watches.
    copy = builder.joined([result], result.dtype)
    output = builder.output(copy, result.dtype, "result", len(arrays)), result.shape
    return Program(builder.instructions, [output], Buffer(0, FLOAT64), len(arrays) + 1)


def in_machine(function, *arrays):
    """`function(*arrays)`. A write beside an array fails, and a read there spoils the result."""
    blocks = []

    def fenced(size, dtype):
        blocks.append(np.full(size + 2 * MARGIN, UNTOUCHED, dtype))
        return blocks[-1][MARGIN:-MARGIN]

    inputs = [fenced(x.size, x.dtype).reshape(x.shape) for x in arrays]
    for copy, array in zip(inputs, arrays, strict=True):
        copy[...] = array
    with mock.patch.object(memory, "aligned", fenced):
        program = program_of(function, *arrays)
    try:
        return program(list(inputs))[0]
    finally:
        for block in blocks:
            assert (np.append(block[:MARGIN], block[-MARGIN:]) == block.dtype.type(UNTOUCHED)).all()
        for copy, array in zip(inputs, arrays, strict=True):
            np.testing.assert_array_equal(copy, array)
