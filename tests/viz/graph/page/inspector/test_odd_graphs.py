"""Whatever the graph and the options, every link of the inspector leads to a sound page."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from tests.viz.graph.page.inspector import graphs

#: Follows links at random, from the search, and from the picture. Returns what the panel said.
WANDER = """async (count) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const said = [];
  let seed = 1;
  const any = (choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
  all("#trail button")[0].click();
  while (document.getElementById("inspector").hidden) await new Promise((done) => setTimeout(done));
  for (let i = 0; i < count; i++) {
    const links = all("#inspector :is(.row, .link):not([hidden]), #opened .node");
    const boxes = all("#stage .node");
    const next = i % 9 === 8 ? any(boxes) : links.length ? any(links) : all("#trail button")[0];
    next.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    await new Promise((done) => setTimeout(done));
    said.push(all("#inspector, #opened, #trail").map((part) => part.textContent).join(" "));
  }
  return said.join("\\n");
}"""


def mixed():
    values = [cr.Value(k / 3) for k in range(30)]
    scale = cr.Tensor(np.float32(2.0))
    return (cr.stack(values).reshape(5, 6).astype(np.float32) * scale).std() + values[0] ** 2


def not_finite():
    x = cr.Tensor([[0.0, 1.0], [np.inf, -1.0]], label="x")
    return (x.log() * x.sqrt() + cr.softmax(x)).sum() + cr.Value(0.0).sqrt() * 0


def empty():
    x = cr.Tensor(np.ones((0, 3)), label="x")
    return (x @ cr.Tensor(np.ones((3, 2)))).tanh().sum() + cr.Tensor([1.0])[0]


def frozen():
    model = nn.Sequential(nn.Embedding(9, 4), nn.Dropout(0.5), nn.LayerNorm(4), nn.Linear(4, 1))
    model[0].weight.requires_grad = False
    return model(np.array([[1, 1, 7]])).mean()


def by_hand():
    loss, _ = graphs.layer()
    loss.backward()
    loss.backward()
    return loss


GRAPHS = {
    "a lone leaf": (lambda: cr.Value(1.0), {}),
    "a constant": (lambda: cr.Tensor([1.0, 2.0]).detach().sum(), {}),
    "Values and Tensors": (mixed, {"limit": 8}),
    "not finite": (not_finite, {"decimals": 2}),
    "no entries": (empty, {}),
    "frozen": (frozen, {"fit": "slide"}),
    "stored twice": (by_hand, {"gradients": "stored"}),
    "seeded": (lambda: cr.Tensor(np.eye(2)).exp(), {"upstream": np.eye(2)}),
    "forward": (lambda: graphs.network(5)[0], {"backward": False, "limit": 12}),
    "a focus": (lambda: graphs.recurrent()[0], {"focus": "cell"}),
    "a circuit": (lambda: abs(cr.Value(0.0)) + cr.maximum(cr.Value(1), 1), {"style": "circuit"}),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_wandering_meets_no_error(name, visit):
    """The `visit` fixture fails on any error in the console."""
    make, options = GRAPHS[name]
    page = visit(viz.step_through(make(), **options).html, reduced_motion="reduce")
    said = page.evaluate(WANDER, 45)
    assert "value" in said
    for word in ("undefined", "NaN", "null", "[object", "\ue000", "too large"):
        assert word not in said
