"""A tanh RNN predicts each next character, and carries its state from batch to batch."""

import numpy as np

import chainrule as cr
from chainrule import nn

nn.seed(0)
text = """a recurrent network reads one character at a time and keeps a state. the same weights
are used at every step, so their gradient is a sum over all the steps. the state goes on to the
next batch, but the gradient stops at the start of each one. """
alphabet = sorted(set(text))
codes = np.array([alphabet.index(letter) for letter in text])
steps, batch_size, hidden_size = 25, 8, 48

input_to_hidden = nn.Linear(len(alphabet), hidden_size)
hidden_to_hidden = nn.Linear(hidden_size, hidden_size, bias=False)
readout = nn.Linear(hidden_size, len(alphabet))
layers = [input_to_hidden, hidden_to_hidden, readout]
parameters = [p for layer in layers for p in layer.parameters()]
optimizer = nn.Adam(parameters, lr=0.01)


def get_batch(number):
    """Each row starts at its own place in the text, and goes on where the last batch stopped."""
    starts = np.arange(batch_size) * (len(codes) // batch_size) + number * steps
    rows = codes[(starts[:, None] + np.arange(steps + 1)) % len(codes)]
    return np.eye(len(alphabet))[rows[:, :-1]], rows[:, 1:]


def rnn_cell(x, h):
    return cr.tanh(input_to_hidden(x) + hidden_to_hidden(h))


def compute_loss(x, y, h):
    loss = 0
    for t in range(steps):
        h = rnn_cell(x[:, t], h)
        logits = readout(h)
        loss = loss + nn.cross_entropy(logits, y[:, t])
    return loss / steps, h


if __name__ == "__main__":
    h = np.zeros((batch_size, hidden_size))
    for step in range(151):
        x, y = get_batch(step)
        loss, h = compute_loss(x, y, h)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        h = h.detach()  # Keep the numbers, and drop the graph behind them.
        if step % 25 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
