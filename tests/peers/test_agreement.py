"""A slice of `benchmarks/agreement.py`, and proof that each of its references can tell."""

from collections import Counter

import numpy as np

from chainrule.autograd.ops import TABLE
from tests.peers.programs import AGREE, UNSETTLED, Program, compare, written_out


def test_every_disagreement_with_pytorch_is_settled():
    outcomes = compare(300)
    assert [seed for seed in outcomes if outcomes[seed] == UNSETTLED] == []
    assert Counter(outcomes.values())[AGREE] > 280


def test_mpmath_runs_the_same_programs():
    for program in map(Program, [1, 2, 3, 4, 6, 7, 8, 9]):
        np.testing.assert_allclose(program.exact(), program.ours()[1], rtol=1e-7, atol=1e-9)


def test_a_wrong_rule_is_not_explained_away(monkeypatch):
    monkeypatch.setattr(TABLE["subtract"], "rules", (lambda a, b, y: 1.0, lambda a, b, y: -1.001))
    assert any(written_out(Program(seed)) == UNSETTLED for seed in range(30))
