"""The mistakes that students make, and the sound programs that look like them."""

import numpy as np
import pytest

import chainrule as cr
from benchmarks import students
from chainrule import nn

X, Y = nn.data.moons(32, rng=0)
ONE_HOT = np.eye(2)[Y]


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)


def kinds(loss):
    return [finding.kind for finding in nn.diagnose(loss).findings]


def network(*middle):
    return nn.Sequential(nn.Linear(2, 16), *(middle or [nn.ReLU()]), nn.Linear(16, 2))


@pytest.mark.parametrize("seed", range(30))
def test_sound_networks_raise_no_alarm(seed):
    assert kinds(students.sound(seed)[1].loss()) == []


@pytest.mark.parametrize("seed", range(len(students.MISTAKES)))
def test_each_mistake_is_found_and_nothing_else(seed):
    _, kind, case = students.mistaken(seed)
    effects = {"saturated", "non-finite"} if kind == "unscaled-inputs" else set()
    assert set(kinds(case.loss())) - effects == {kind}


def softmax(scores):
    exps = [score.exp() for score in scores]
    total = sum(exps)
    return [e / total for e in exps]


def by_hand(rows):
    return sum(-softmax(row)[y].log() for row, y in zip(rows, Y, strict=True))


@pytest.mark.parametrize("loss", [by_hand, lambda rows: nn.cross_entropy(rows, Y)])
@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (list, []),
        (softmax, ["squashed-logits"]),
        (lambda row: [z.relu() for z in row], ["relu-on-logits"]),
    ],
)
def test_mistakes_on_values(loss, last, expected):
    model = nn.MLP(2, [8, 2], "tanh")
    assert kinds(loss([last(model(x)) for x in X.tolist()])) == expected


def test_a_softmax_over_the_examples_on_values():
    model = nn.MLP(2, [8, 2], "tanh")
    columns = [softmax(column) for column in zip(*map(model, X.tolist()), strict=True)]
    assert kinds(sum(-columns[y][i].log() for i, y in enumerate(Y))) == ["softmax-axis"]


LOOK_ALIKES = {
    "probabilities and a squared error": lambda z: nn.mse(z.softmax(), ONE_HOT),
    "log-probabilities as logits": lambda z: nn.cross_entropy(z.softmax().log(), Y),
    "examples in columns": lambda z: -(ONE_HOT.T * z.T.log_softmax(0)).mean(),
    "a sum over examples": lambda z: 100 * nn.cross_entropy(z, Y, "sum"),
    "a ReLU in a stable loss": lambda z: (z.relu() - z * ONE_HOT + (-abs(z)).exp().log1p()).mean(),
    "a contrastive loss": lambda z: -cr.diag((z @ z.T).log_softmax(0)).mean(),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_sound_losses_raise_no_alarm(name):
    assert kinds(LOOK_ALIKES[name](network()(X))) == []


@pytest.mark.parametrize("between", [nn.Dropout, nn.Flatten, lambda: nn.BatchNorm1d(16)])
def test_these_are_no_activation(between):
    assert kinds(nn.cross_entropy(network(between())(X), Y)) == ["no-activation"]


def test_a_narrow_linear_layer_and_one_hot_inputs_are_sound():
    narrow = network(nn.Tanh(), nn.Linear(16, 3), nn.Linear(3, 16), nn.Tanh())
    assert kinds(nn.cross_entropy(narrow(X), Y)) == []
    assert kinds(nn.cross_entropy(network(nn.Flatten())(ONE_HOT), Y)) == []


def test_the_evidence_of_a_high_loss_is_the_loss():
    loss = nn.cross_entropy(-300 * nn.Linear(2, 2)(X), np.arange(32) % 2)
    (finding,) = nn.diagnose(loss).findings
    shown = float(finding.evidence.split()[3])
    assert shown == pytest.approx(loss.item(), rel=0.05)


def test_a_large_column_is_named():
    (finding,) = nn.diagnose(nn.cross_entropy(network()(X * [1, 4000]), Y)).findings
    assert "column 1" in finding.evidence


def test_a_second_backward_is_stale_but_clipping_and_planned_accumulation_are_not():
    model = network()
    for expected in [], ["stale-gradients"]:
        loss = nn.cross_entropy(model(X), Y)
        loss.backward()
        assert kinds(loss) == expected
    nn.clip_grad_norm_(model.parameters(), 0.01)
    assert kinds(loss) == []
    model.zero_grad()
    for _ in range(4):
        loss = nn.cross_entropy(model(X), Y) / 4
        loss.backward()
    assert kinds(loss) == []
