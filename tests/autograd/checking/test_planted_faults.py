"""The checker's own record: it catches a fault planted in any rule, and names the op."""

import numpy as np
import pytest

import chainrule as cr
from chainrule.autograd import ops
from chainrule.autograd.fast import array_sweep
from chainrule.autograd.ops import TABLE, Elementwise, arrays
from chainrule.autograd.ops.operands import written_out
from tests.catalogue import CASES

CHANGES = {
    "sign": lambda slope: -1.0 * slope,
    "factor": lambda slope: 1.01 * slope,
    "offset": lambda slope: slope + 0.01,  # The only one that changes a slope of zero.
}


def changed(op, position, change):
    """The attribute of `op` to replace, and its value, so that one rule is off."""
    if op.each and isinstance(op, Elementwise):
        each = op.each
        return "each", lambda *a: [
            change(x) if i == position else x for i, x in enumerate(each(*a))
        ]
    rule = op.each or op.rules[position]

    def wrong(*args, **options):
        right = written_out(rule(*args, **options))
        return right if op.each and args[0] != position else change(right)

    rules = (*op.rules[:position], wrong, *op.rules[position + 1 :])
    return ("each", wrong) if op.each else ("rules", rules)


def swapped(op, position):
    """One rule is handed the first two inputs in the wrong order."""
    rule, start = op.rules[position], 0 if isinstance(op, Elementwise) else 1

    def wrong(*args, **options):
        return rule(*args[:start], args[start + 1], args[start], *args[start + 2 :], **options)

    return "rules", (*op.rules[:position], wrong, *op.rules[position + 1 :])


def gradients(case):
    """The gradients of a case; None if the rules cannot even run."""
    value, pull = cr.vjp(case.call, *case.sample())
    try:
        return pull(np.random.default_rng(0).uniform(1, 2, np.shape(value)))
    except (ValueError, IndexError, TypeError, AttributeError):
        return None


def first_case_spoilt_by(patches, cases, monkeypatch):
    """Plant a fault. It must be caught on the first case whose gradient it changes."""
    for case in cases:
        right = gradients(case)
        with monkeypatch.context() as patch:
            for target, name, value in patches:
                patch.setattr(target, name, value)
            wrong = gradients(case)
            if wrong is not None and all(map(np.array_equal, right, wrong)):
                continue
            with pytest.raises(cr.GradientError) as caught:
                cr.gradcheck(case.call, *case.sample())
        assert (caught.value.op, caught.value.undecided) == (case.op, False)
        assert caught.value.input and f"rule of {case.op} " in str(caught.value)
        return case
    return None


@pytest.mark.parametrize("name", TABLE)
@pytest.mark.slow
def test_a_fault_in_each_rule_is_caught_and_named(name, monkeypatch):
    op, cases = TABLE[name], [case for case in CASES if case.op == name]
    for position in range(len(op.rules) or len(cases[0].inputs)):
        faults = {kind: changed(op, position, change) for kind, change in CHANGES.items()}
        if len(op.rules) > 1:
            faults["swapped"] = swapped(op, position)
        caught = {
            kind
            for kind, fault in faults.items()
            if first_case_spoilt_by([(op, *fault)], cases, monkeypatch)
        }
        # The row numbers of an embedding are constants, so no gradient ever reaches them.
        assert "offset" in caught or (name in ("lookup", "add_rows") and position == 1)


BROADCASTING = sorted(
    {
        *(
            case.op
            for case in CASES
            if isinstance(TABLE.get(case.op), Elementwise)
            and len({x.shape for x in case.inputs}) > 1
        ),
        *("broadcast_to", "matmul", "solve", "linear"),
    }
)


@pytest.mark.parametrize("name", BROADCASTING)
def test_a_missing_unbroadcast_is_caught_and_named(name, monkeypatch):
    modules = (arrays, ops.kinds, ops.linalg, ops.learning, array_sweep)
    patches = [(module, "unbroadcast", lambda gradient, shape: gradient) for module in modules]
    assert first_case_spoilt_by(patches, [c for c in CASES if c.op == name], monkeypatch)


def test_a_rule_that_only_second_derivatives_use(monkeypatch):
    op = TABLE["sech_squared"]
    monkeypatch.setattr(op, *changed(op, 0, CHANGES["factor"]))
    assert cr.gradcheck(cr.tanh, 0.5, order=1)
    with pytest.raises(cr.GradientError, match="second derivative") as caught:
        cr.gradcheck(cr.tanh, 0.5)
    assert (caught.value.op, caught.value.order) == ("sech_squared", 2)


def test_a_fault_that_only_forward_mode_has(monkeypatch):
    op = TABLE["cumsum"]
    monkeypatch.setattr(op, "push", lambda tangents, *_: tangents[0], raising=False)
    assert cr.gradcheck(cr.cumsum, [1, 2, 3], forward=False)
    with pytest.raises(cr.GradientError, match="forward mode gives") as caught:
        cr.gradcheck(cr.cumsum, [1, 2, 3])
    assert (caught.value.op, caught.value.mode) == ("cumsum", "forward")
