"""Files that commit 1988992 wrote."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

from chainrule import nn
from tests.nn.examples import same_state
from tests.nn.format_1.runs import FOLDER, X, Y, tensors, train, values


@pytest.mark.parametrize("start", [tensors, values])
def test_a_checkpoint_resumes_as_the_run_that_wrote_it_went_on(start):
    model, *rest = start(1)
    nn.load(model, FOLDER / f"{start.__name__}-halfway.safetensors", *rest)
    train(model, *rest)
    finished = FOLDER / f"{start.__name__}-finished.safetensors"
    for name, array in load_file(finished).items():
        assert_allclose(model.state_dict()[name], array, rtol=1e-10, atol=1e-14)
    nn.load(model, finished)
    assert same_state(model.state_dict(), load_file(finished))


def test_a_checkpoint_of_another_schedule_is_refused():
    model, optimizer, _ = tensors(1)
    before, cosine = model.state_dict(), nn.CosineAnnealingLR(optimizer, 2)
    with pytest.raises(ValueError, match=r"rate 0\.025 at step 2"):
        nn.load(model, FOLDER / "tensors-halfway.safetensors", optimizer, cosine)
    assert same_state(model.state_dict(), before)


def test_pickled_layers_and_transforms_work():
    model, outputs, whiten, white = pickle.loads((FOLDER / "layers.pickle").read_bytes())
    assert [layer.training for layer in model] == [True, True, True, False, True]
    assert same_state(model.state_dict(), load_file(FOLDER / "tensors-finished.safetensors"))
    assert_allclose(nn.predict(model, X), outputs)
    assert repr(model) == repr(tensors(0)[0])
    assert np.isfinite(nn.fit(model, X, Y, progress=False).loss).all()
    assert_allclose(whiten(pd.DataFrame(X[:, ::-1], columns=["b", "a"])), white)
    assert_allclose(whiten.inverse(white), X)
