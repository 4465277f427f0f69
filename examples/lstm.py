"""An LSTM predicts each next character, and carries both of its states from batch to batch."""

import numpy as np

import chainrule as cr
from chainrule import nn

nn.seed(0)
text = """an lstm keeps a memory cell beside its hidden state. three gates choose what to forget,
what to write and what to show. the cell changes by adding, so a gradient can travel back through
many steps before it fades. """
alphabet = sorted(set(text))
codes = np.array([alphabet.index(letter) for letter in text])
steps, batch_size, embedding_size, hidden_size = 25, 8, 16, 32

table = cr.Tensor(np.random.default_rng(0).normal(size=(len(alphabet), embedding_size)))
gates = nn.Linear(embedding_size + hidden_size, 4 * hidden_size)
readout = nn.Linear(hidden_size, len(alphabet))
parameters = [table, *gates.parameters(), *readout.parameters()]
optimizer = nn.Adam(parameters, lr=0.02)


def get_batch(number):
    """Each row starts at its own place in the text, and goes on where the last batch stopped."""
    starts = np.arange(batch_size) * (len(codes) // batch_size) + number * steps
    rows = codes[(starts[:, None] + np.arange(steps + 1)) % len(codes)]
    return rows[:, :-1], rows[:, 1:]


def lstm_cell(x, h, c):
    z = gates(cr.concatenate([x, h], axis=1))
    i, f, g, o = cr.split(z, 4, axis=1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    h = o.sigmoid() * c.tanh()
    return h, c


def compute_loss(x, y, state):
    h, c = state
    losses = []
    for t in range(steps):
        h, c = lstm_cell(table[x[:, t]], h, c)
        logits = readout(h)
        losses.append(nn.cross_entropy(logits, y[:, t]))
    loss = sum(losses) / steps
    return loss, (h, c)


if __name__ == "__main__":
    h = c = np.zeros((batch_size, hidden_size))
    for step in range(101):
        x, y = get_batch(step)
        loss, (h, c) = compute_loss(x, y, (h, c))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        h, c = h.detach(), c.detach()  # Keep the numbers, and drop the graph behind them.
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
