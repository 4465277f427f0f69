"""What a drawing says, and the files that it saves."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz import style
from tests.viz.graph import examples
from tests.viz.graph.examples import boxes, footer, groups, labels, named


def test_the_worked_example():
    drawing = viz.draw(examples.neuron())
    assert boxes(drawing)["w"] == "w −0.5 ∇ 1.57"
    assert boxes(drawing)["u"] == "u = w·x −1 ∇ 0.786"
    assert "∂u/∂w = x 0.786 × 2 = 1.57" in labels(drawing)
    assert "∂y/∂v = 1 − y² 1 × 0.786 = 0.786" in labels(drawing)
    assert (len(boxes(drawing)), len(labels(drawing))) == (6, 5)
    assert "upstream × local = downstream" in footer(drawing)


def test_a_fan_out_shows_its_sum():
    assert boxes(viz.draw(examples.fan_out()))["x"] == "x 3 ∇ 6 + 36 = 42"
    x = cr.Value(3.0, "x")
    assert labels(viz.draw(x * x)) == [f"∂y/∂x ({n} factor) = x 1 × 3 = 3" for n in ("1st", "2nd")]
    assert boxes(viz.draw(sum(x * i for i in range(10))))["x"] == "x 3 ∇ 45 sum of 10 edges"


def test_it_needs_no_backward_and_leaves_grad_alone():
    out = examples.neuron()
    before = viz.draw(out).svg
    assert all(node.grad == 0 for node in cr.explain(out).nodes)
    out.backward()
    out.backward()
    assert viz.draw(out).svg == viz.draw(cr.explain(out)).svg == before


def test_the_forward_pass_alone_and_depths():
    drawing = viz.draw(examples.neuron(), backward=False, depths=True)
    assert "∇" not in drawing.svg and "∂" not in drawing.svg
    assert boxes(drawing)["u"] == "u = w·x −1 depth 1"


def test_layers_are_labelled_and_both_depths_are_named():
    text = footer(viz.draw(examples.network()))
    assert text.count("layer 1") == text.count("layer 2") == 1
    assert "(operations)" in text and "network depth 2 (layers)" in text


def test_conventions_are_marked():
    x = cr.Value(0.0, "x")
    drawing = viz.draw(x.relu() + 0 * x.sqrt())
    marks = sorted(label.split("† ")[1] for label in labels(drawing) if "†" in label)
    assert marks == ["kink", "zero factor"]
    assert drawing.svg.count("stroke-dasharray") == 2
    assert "no derivative" in footer(drawing)


def test_numbers_that_are_not_finite(tmp_path):
    drawing = viz.draw(cr.Value(0.0, "x").log() * cr.Value(float("nan"), "z"))
    assert boxes(drawing)["z"] == "z nan ∇ −inf"
    drawing.save(tmp_path / "a.png")


def test_a_frozen_leaf_has_no_gradient():
    drawing = viz.draw(cr.Value(2.0, "x") * cr.Value(3.0, "k", requires_grad=False))
    assert boxes(drawing)["k"] == "k 3"
    assert labels(drawing) == ["∂y/∂x = k 1 × 3 = 3", ""]


@pytest.mark.parametrize("label", examples.AWKWARD_LABELS)
def test_labels_stay_text(label):
    drawing = viz.draw(cr.Value(2.0, label).exp(), title=label, notes=label)
    assert groups(drawing.svg, "node")[0][0] == label
    assert groups(drawing.svg, "rest")[0].count(label) == 2


def test_labels_stay_text_in_dot():
    source = viz.draw(cr.Value(2.0, r"<a> & \N") * 2).source
    assert r"<b>&lt;a&gt; &amp; \\N</b>" in source and source.count("->") == 1


def test_labels_stay_text_in_pdf(tmp_path):
    reader = shutil.which("pdftotext") or pytest.skip("needs pdftotext")
    path = viz.draw(cr.Value(2.0, r"$\nabla$") * 2).save(tmp_path / "a.pdf")
    assert r"$\nabla$" in subprocess.check_output([reader, path, "-"], encoding="utf-8")


def test_a_character_that_no_font_has_is_reported(tmp_path):
    with pytest.warns(UserWarning) as caught:
        viz.draw(cr.Value(1.0, "\N{TANGUT COMPONENT-001}")).save(tmp_path / "a.png")
    assert any("no font on this machine" in str(warning.message) for warning in caught)


def test_long_labels_and_control_characters():
    drawing = viz.draw(cr.Value(1.0, "start" + "x" * 10_000 + "end") * cr.Value(2.0, "a\n\x00b"))
    assert [name[:5] + name[-3:] for name in boxes(drawing) if "…" in name] == ["startend"]
    assert r"a\n\x00b" in boxes(drawing)
    assert drawing.picture.width <= 1060


def test_another_process_with_nothing_on_its_path_draws_the_same(tmp_path):
    program = (
        "import sys; from chainrule import viz; from tests.viz.graph.examples import batch;"
        "viz.draw(batch(examples=20)[1]).save(sys.argv[1]); assert 'matplotlib' not in sys.modules"
    )
    settings = {**os.environ, "PATH": "", "PYTHONHASHSEED": "7"}
    command = [sys.executable, "-c", program, tmp_path / "a.svg"]
    subprocess.run(command, env=settings, cwd=Path(__file__).parents[3], check=True)
    expected = viz.draw(examples.batch(examples=20)[1]).svg
    assert (tmp_path / "a.svg").read_text(encoding="utf-8") == expected


def test_each_suffix(tmp_path):
    drawing = viz.draw(examples.neuron())
    starts = {"a.svg": b"<svg", "a.PNG": b"\x89PNG", "a.pdf": b"%PDF", "a.dot": b"digraph"}
    for name, start in starts.items():
        content = drawing.save(str(tmp_path / name)).read_bytes()
        assert content.startswith(start)
        assert viz.draw(examples.neuron()).save(tmp_path / name).read_bytes() == content
    assert {path.name for path in tmp_path.iterdir()} == set(starts)
    with Image.open(tmp_path / "a.PNG") as image:
        colours = {"#{:02X}{:02X}{:02X}".format(*rgb) for _, rgb in image.getcolors(10**6)}
        assert image.width == 2 * drawing.picture.width
    assert {style.VALUE, style.UPSTREAM, style.LOCAL, style.DOWNSTREAM, style.PAPER} <= colours


def test_a_failed_save_leaves_everything_as_it_was(tmp_path, monkeypatch):
    drawing, path = viz.draw(examples.neuron()), tmp_path / "a.svg"
    path.write_bytes(b"earlier")
    with pytest.raises(ValueError, match=r"'a\.jpg'.*\.svg, \.png, \.pdf, \.tex, \.dot"):
        drawing.save(tmp_path / "a.jpg")
    with pytest.raises(FileNotFoundError, match="no folder"):
        drawing.save(tmp_path / "missing" / "a.svg")

    def disk_full(_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        drawing.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": "layers"}, "'operations', 'units', 'modules'; got 'layers'"),
        ({"limit": 2}, "limit must be a whole number, 5 or more"),
        ({"limit": 10**6}, "at most 1,000"),
        ({"digits": 0}, "digits"),
        ({"focus": "nobody"}, "one node of this graph"),
        ({"focus": cr.Value(1.0)}, "one node of this graph"),
        ({"open": "layer 9"}, "'layer 1'.*got 'layer 9'"),
        ({"open": nn.ReLU()}, "called in this graph"),
        ({"blanks": ["slope"]}, "a blank is"),
        ({"blanks": [("local", cr.Value(1.0))]}, "a blank is"),
        ({"blanks": [("value", cr.Value(1.0))]}, "not in this drawing"),
        ({"blanks": "value", "level": "units"}, "folded drawing"),
        ({"findings": True}, r"nn\.diagnose"),
        ({"findings": ["dead"]}, r"nn\.diagnose"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        viz.draw(examples.network(), **options)


def test_a_plain_number_is_refused():
    with pytest.raises(TypeError, match="expected a Value or a Tensor, got float"):
        viz.draw(1.0)


def test_blanks_give_nothing_away():
    explanation = cr.explain(examples.fan_out())
    x, edge = explanation.nodes[0], explanation.edges[-1]
    blanks = [("gradient", x), ("downstream", edge)]
    sheet = viz.draw(explanation.output, blanks=blanks)
    assert not {"36", "42"} & set(" ".join([*boxes(sheet).values(), *labels(sheet)]).split())
    assert len({wire.thickness for wire in sheet.scene.wires}) == 1
    key = viz.draw(explanation, blanks=blanks, answers=True)
    assert boxes(key)["x"].split() == ["x", "3", "∇", "6", "+", "36", "=", "42"]


def test_a_blank_gradient_is_a_blank_upstream():
    assert (
        "0.786" not in viz.draw(examples.neuron(), blanks=["gradient", "local", "downstream"]).svg
    )


def test_a_matrix_rule_names_its_upstream():
    w = cr.Tensor(np.ones((3, 4)), "W")
    x, b = cr.Tensor(np.ones((8, 4)), "X"), cr.Tensor([1.0, 2.0, 3.0], "b")
    drawing = viz.draw(named((named(x @ named(w.T, "V"), "Z") + b).sum(), "L"))
    assert {"∇V = Xᵀ·∇Z", "∇b = sum(∇U, axis=0)"} < set(labels(drawing))
    assert boxes(drawing)["b"] == "b shape 3 ∇ [1, 2, 3] ∇ [8, 8, 8]"
    assert boxes(drawing)["X"] == f"X 8×4 ∇ all 1 ‖∇‖ {3 * 32**0.5:.3g}"


def test_an_array_that_fans_out_gets_parts():
    x = cr.Tensor([1.0, 2.0], "x")
    drawing = viz.draw((x + x.exp()).sum())
    assert sum("∇x +=" in label for label in labels(drawing)) == 2
    assert boxes(drawing)["x"].endswith("∇ [3.72, 8.39] sum of 2 edges")


def test_a_norm_survives_tiny_gradients():
    x = cr.Tensor(np.ones(100), "x")
    assert boxes(viz.draw((x * 1e-200).sum()))["x"].endswith("‖∇‖ 1e−199")


def test_the_jacobian_of_softmax():
    y = named(cr.softmax(cr.Tensor([0.0, 0.0], "z")), "y")
    (label,) = labels(viz.draw(y, [1.0, 0.0], jacobians=True))
    assert "diag(y) − y·yᵀ" in label and "[ 0.25 −0.25 ] [ −0.25 0.25 ]" in label


def test_an_array_output_without_an_upstream_is_drawn_forward():
    drawing = viz.draw(cr.Tensor([1.0, 2.0], "x").exp())
    assert "∇" not in drawing.svg and "upstream= of shape 2" in footer(drawing)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (1, 1), (2, 2, 2), (7, 1)])
def test_odd_shapes(shape):
    x = cr.Tensor(np.ones(shape, np.float32), "x")
    assert list(boxes(viz.draw(named(x.tanh(), "h").sum(), jacobians=True))) == ["x", "h", "y"]


def test_findings_are_marked():
    nn.seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
    model[0].bias.data -= 100
    loss = nn.mse(model(np.random.default_rng(0).normal(size=(32, 4))), np.ones((32, 1)))
    drawing = viz.draw(loss, level="modules", findings=nn.diagnose(loss))
    assert [name for name, text in boxes(drawing).items() if "⚠ dead" in text] == ["1: ReLU"]
    assert "⚠ dead, layer 1" in footer(drawing)


@pytest.mark.parametrize("ink", ["VALUE", "UPSTREAM", "LOCAL", "DOWNSTREAM", "MUTED", "WARNING"])
def test_text_has_enough_contrast(ink):
    def luminance(colour):
        channels = np.array(list(bytes.fromhex(colour[1:]))) / 255
        linear = np.where(channels < 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    for paper in (style.PAPER, style.PANEL, style.PARAMETER, style.INPUT):
        assert luminance(paper) / luminance(getattr(style, ink)) >= 4.5
