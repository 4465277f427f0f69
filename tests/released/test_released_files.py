"""Files that users saved with commit 1988992 open whole. write_files.py says what is in each.

A pickle names the module of each class and function in it, so these tests fail if one is moved.
"""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import chainrule as cr
from chainrule import exercises, nn
from tests.released import programs

DATA = Path(__file__).parent / "data"
EXPECTED = json.loads(gzip.decompress((DATA / "expected.json.gz").read_bytes()))
PICKLES = pickle.loads(gzip.decompress((DATA / "pickles.pickle.gz").read_bytes()))


def assert_same(found, expected, tolerance=1e-10, where=""):
    """Equal, except for the last digits of floats, which differ between processors."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), where
        for key in expected:
            assert_same(found[key], expected[key], tolerance, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, tolerance, f"{where}/{index}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance), where
    else:
        assert found == expected, where


def tolerance_for(name):
    return 1e-5 if "float32" in name else 1e-10


@pytest.mark.parametrize("name", EXPECTED["weights"])
@pytest.mark.parametrize("suffix", ["", "_checkpoint"])
def test_weights_load(name, suffix):
    model, expected = getattr(programs, name)(), EXPECTED["weights"][name]
    nn.load(model, DATA / f"{name}{suffix}.safetensors")
    assert programs.describe_model(model) == expected["state"]
    assert_same(nn.predict(model, programs.POINTS).tolist(), expected["predictions"])


@pytest.mark.parametrize("name", EXPECTED["checkpoints"])
def test_a_checkpoint_resumes_as_the_unbroken_run_went_on(name):
    nn.seed(99)
    model, optimizer, schedule = programs.training_run(getattr(programs, name))
    nn.load(model, DATA / f"{name}_checkpoint.safetensors", optimizer, schedule)
    history = programs.train(model, optimizer, schedule)
    found = {
        "losses": history.step_loss,
        "rates": history.learning_rate,
        "state": programs.describe_model(model),
    }
    assert_same(found, EXPECTED["checkpoints"][name])


def test_filled_forms_get_their_marks():
    right = exercises.mark_file(DATA / "form_right.txt")
    assert right.score == right.out_of == 34 and not right.unanswered
    slip = exercises.mark_file(DATA / "form_slip.txt")
    assert (slip.score, slip.out_of) == (10, 11)
    assert (slip.first_slip.name, slip.first_slip.mistake) == ("gradient b", "sign")
    assert "Student 1" in str(slip)


@pytest.mark.parametrize("name", EXPECTED["graphs"])
def test_a_pickled_graph_opens_and_backpropagates(name):
    output, leaves = pickle.loads(PICKLES["graphs"][name])
    assert isinstance(output, cr.Value | cr.Tensor)
    assert_same(programs.run_graph(output, leaves), EXPECTED["graphs"][name], tolerance_for(name))


def test_a_pickled_graph_can_be_explained():
    y, (a, b, _) = pickle.loads(PICKLES["graphs"]["Values that fan out, after backward"])
    explanation = cr.explain(y)
    assert [explanation.gradient(a), explanation.gradient(b)] == pytest.approx([a.grad, b.grad])
    assert "∂y/∂shared" in explanation.table()


@pytest.mark.parametrize("name", EXPECTED["modules"])
def test_a_pickled_module_opens_and_runs(name):
    model, x = pickle.loads(PICKLES["modules"][name])
    assert type(model) is getattr(nn, type(model).__name__, nn.logic.Circuit)
    assert type(model).__name__ in repr(model)
    assert_same(programs.run_module(model, x), EXPECTED["modules"][name], tolerance_for(name))
    model.train()
    assert np.isfinite(programs.plain(model(x))).all()


@pytest.mark.parametrize("name", EXPECTED["weights"])
def test_a_pickled_network_trains_on_and_saves(name, tmp_path):
    model, _ = pickle.loads(PICKLES["modules"][f"trained {name}"])
    twin = getattr(programs, name)()
    nn.save(model, tmp_path / "weights.safetensors")
    nn.load(twin, tmp_path / "weights.safetensors")
    before = programs.describe_model(model)
    for each in model, twin:
        nn.seed(0)
        programs.train(*programs.training_run(lambda each=each: each))
    assert programs.describe_model(model) != before
    assert_same(programs.describe_model(model), programs.describe_model(twin))
