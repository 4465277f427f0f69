"""One training step of the models that courses train, beside PyTorch eager and jax.jit."""

from functools import partial

import course_engines as engines
import course_models as models
import numpy as np
from harness import compare, main

#: Each model's title, and its sizes: those of a classroom first.
MODELS = {
    models.embedding_mlp: (
        "embedding MLP, 27×{}, context {}, {} units, batch {}",
        [(10, 3, 200, 32), (6, 5, 100, 50), (16, 4, 300, 128)],
    ),
    models.rnn: (
        "tanh RNN, {} units, {} steps, batch {}",
        [(48, 20, 24), (30, 35, 10), (100, 32, 50)],
    ),
    models.transformer: (
        "transformer, {} layers, width {}, {} heads, {} tokens, batch {}",
        [(2, 32, 4, 16, 8), (3, 24, 2, 10, 12), (2, 64, 4, 32, 10)],
    ),
    models.lstm: ("LSTM, {} units, {} steps, batch {}", [(32, 25, 8), (64, 25, 32)]),
    models.physics_informed: ("physics-informed, {} units, {} points", [(16, 32), (32, 128)]),
    models.gelu_block: ("GELU and layer norm block, width {}, batch {}", [(32, 64), (64, 192)]),
    models.batch_norm_mlp: (
        "five layers with batch norm, width {}, batch {}",
        [(64, 32), (128, 96)],
    ),
    models.rnn_last_step: (
        "RNN with one loss, {} units, {} steps, batch {}, Adam",
        [(32, 25, 16), (64, 25, 48)],
    ),
    models.padded_transformer: (
        "padded transformer, width {}, {} tokens, batch {}, Adam",
        [(32, 11, 16), (64, 20, 20)],
    ),
    models.convolutional: ("convolutional, side {}, batch {}, Adam", [(8, 32), (28, 32)]),
    models.network_of_values: ("`nn.MLP` of Values, 2-{0}-{0}-1, {1} points", [(2, 4), (16, 100)]),
    models.logistic_regression: (
        "logistic regression, {} features, {} rows",
        [(3, 200), (20, 2000)],
    ),
    models.gaussian_process: ("Gaussian process, {} points", [(30,), (100,)]),
}
CASES = {
    title.format(*sizes): (model, sizes)
    for model, (title, shapes) in MODELS.items()
    for sizes in shapes
}


def training(engine, model, sizes):
    return engines.first_losses(engine(model(np.random.default_rng(0), *sizes)))


def section(heading, ours, name, peer):
    peers = {name: partial(training, peer)}
    return lambda: compare(heading, CASES, partial(training, ours), peers, 0.08, 1e-4)


if __name__ == "__main__":
    sections = {
        "eager": section("Eager step", engines.eager, "PyTorch eager", engines.pytorch),
        "compiled": section("Compiled step", engines.compiled, "`jax.jit`", engines.jitted),
    }
    main(sections, __doc__)
