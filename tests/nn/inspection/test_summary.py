import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from tests.nn.examples import convolutional


def test_summary_measures_the_graph():
    class Branches(nn.Module):
        def __init__(self):
            self.left, self.right, self.relu = nn.Linear(2, 4), nn.Linear(2, 3), nn.ReLU()
            self.out = cr.Tensor(np.ones((7, 1)))

        def forward(self, x):
            return cr.concatenate([self.relu(self.left(x)), self.relu(self.right(x))], 1) @ self.out

    model = Branches()
    model.left.freeze()
    found = nn.summary(model)
    assert (found.depth, found.width, found.capacity) == (2, 7, 7)
    assert (found.parameters, found.trainable) == (28, 16)
    assert [(row.name, row.shape) for row in found.rows] == [
        ("left", (4,)),
        ("relu", (4,)),
        ("right", (3,)),
        ("relu", (3,)),
        ("out", None),
    ]


def test_summary_changes_nothing_and_escapes_names():
    model = nn.Sequential({"<b>": convolutional(nn)})
    before = model.state_dict()
    found = nn.summary(model, np.ones((5, 1, 4, 4)))
    assert "3×2×2" in str(found)
    assert nn.summary(model, (1, 4, 4)) == found
    assert "<b>" not in found._repr_html_()
    assert found.depth == model.depth == 3
    assert model.training
    np.testing.assert_equal(model.state_dict(), before)
    with pytest.raises(ValueError, match="needs a batch"):
        nn.summary(model)


class Bare(nn.Module):
    def __init__(self):
        self.used, self.unused = nn.Linear(2, 3), nn.Linear(3, 3)
        self.scale, self.gains = cr.Tensor(np.ones(3)), [cr.Value(1), cr.Value(2)]

    def forward(self, x):
        return self.used(x) * self.scale * self.gains[0]


def shared_relu():
    relu = nn.ReLU()
    return nn.Sequential(nn.Linear(2, 4), relu, nn.Linear(4, 3), relu, nn.Linear(3, 1))


def tied():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight = model[0].weight
    return model


def with_dropout():
    dropout = nn.Dropout()
    return nn.Sequential(nn.Linear(2, 4), dropout, nn.Linear(4, 3), nn.Tanh(), dropout)


@pytest.mark.parametrize(
    ("build", "rows"),
    [
        (shared_relu, ["0 (4,) 12", "1 (4,) 0", "2 (3,) 15", "1 (3,) 0", "4 (1,) 4"]),
        (lambda: nn.Sequential(*[nn.Linear(2, 2)] * 2), ["0 (2,) 6", "0 (2,) 0"]),
        (tied, ["0 (2,) 6", "1 (2,) 2"]),
        (Bare, ["used (3,) 9", "unused None 12", "scale None 3", "gains None 2"]),
        (with_dropout, ["0 (4,) 12", "1 (4,) 0", "2 (3,) 15", "3 (3,) 0", "1 (3,) 0"]),
        (lambda: nn.MLP(2, [3, 1]).freeze(), ["layers.0 (3,) 9", "layers.1 () 4"]),
    ],
)
def test_everything_is_listed_and_the_rows_add_up(build, rows):
    model = build()
    found = nn.summary(model)
    assert [f"{row.name} {row.shape} {row.parameters}" for row in found.rows] == rows
    assert sum(row.parameters for row in found.rows) == sum(p.size for p in model.parameters())
    assert found.parameters == sum(row.parameters for row in found.rows)
