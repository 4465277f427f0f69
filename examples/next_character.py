"""Predict a character from the three before it: an embedding, five tanh layers, batch norm."""

import numpy as np

import chainrule as cr

rng = np.random.default_rng(0)
text = """a gradient tells each weight which way to move. the chain rule finds it one step at a
time, from the loss back to the inputs. every node takes the gradient from above, multiplies
it by its own slope, and hands the product down. when a value is used twice, the two parts add
up. a small step against the gradient makes the loss a little lower, and many steps make it low."""
alphabet = sorted(set(text))
codes = np.array([alphabet.index(letter) for letter in text])

context, embedding_size, width = 3, 8, 64
X = np.array([codes[i : i + context] for i in range(len(codes) - context)])
Y = codes[context:]

table = cr.Tensor(rng.normal(size=(len(alphabet), embedding_size)))
sizes = [context * embedding_size, width, width, width, width]
weights = [cr.Tensor(rng.normal(size=(size, width))) for size in sizes]
gains = [cr.Tensor(np.ones(width)) for _ in sizes]
biases = [cr.Tensor(np.zeros(width)) for _ in sizes]
W_out = cr.Tensor(rng.normal(size=(width, len(alphabet))))
b_out = cr.Tensor(np.zeros(len(alphabet)))
parameters = [table, *weights, *gains, *biases, W_out, b_out]

for W in weights:
    W.data *= (5 / 3) / W.shape[0] ** 0.5  # 5/3 makes up for what tanh squashes.
W_out.data *= 0.01  # Start with no favourite character.


def get_batch(size=32):
    rows = rng.integers(len(X), size=size)
    return X[rows], Y[rows]


def batch_norm(x, gain, bias):
    mean = x.mean(axis=0, keepdims=True)
    variance = ((x - mean) ** 2).mean(axis=0, keepdims=True)
    return gain * (x - mean) / (variance + 1e-5).sqrt() + bias


def forward(x):
    embedded = table[x]
    h = embedded.reshape(len(x), -1)
    for W, gain, bias in zip(weights, gains, biases, strict=True):
        h = batch_norm(h @ W, gain, bias).tanh()
    logits = h @ W_out + b_out
    return logits


def compute_loss(x, y):
    logits = forward(x)
    log_probabilities = logits.log_softmax()
    loss = -log_probabilities[np.arange(len(y)), y].mean()
    return loss


if __name__ == "__main__":
    for step in range(601):
        loss = compute_loss(*get_batch())
        for p in parameters:
            p.grad = None
        loss.backward()
        for p in parameters:
            p.data -= 0.2 * p.grad
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
