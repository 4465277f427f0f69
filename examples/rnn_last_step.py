"""A tanh RNN reads 25 noisy points of a wave and predicts the next: one loss, at the end."""

import numpy as np

import chainrule as cr
from chainrule import nn

nn.seed(0)
rng = np.random.default_rng(0)
steps, batch_size, hidden_size = 25, 16, 32

Wx = cr.Tensor(rng.normal(size=(1, hidden_size)) * 0.5)
Wh = cr.Tensor(rng.normal(size=(hidden_size, hidden_size)) / hidden_size**0.5)
b = cr.Tensor(np.zeros(hidden_size))
readout = nn.Linear(hidden_size, 1)
parameters = [Wx, Wh, b, *readout.parameters()]
optimizer = nn.Adam(parameters, lr=0.005)


def get_batch():
    frequency = rng.uniform(0.2, 0.6, size=(batch_size, 1, 1))
    phase = rng.uniform(0, 2 * np.pi, size=(batch_size, 1, 1))
    waves = np.sin(frequency * np.arange(steps + 1)[:, None] + phase)
    noise = rng.normal(0, 0.1, size=(batch_size, steps, 1))
    return waves[:, :-1] + noise, waves[:, -1]


def compute_loss(x, y):
    h = np.zeros((len(x), hidden_size))
    for t in range(steps):
        h = cr.tanh(x[:, t] @ Wx + h @ Wh + b)
    prediction = readout(h)
    loss = nn.mse(prediction, y)
    return loss


if __name__ == "__main__":
    for step in range(301):
        loss = compute_loss(*get_batch())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
