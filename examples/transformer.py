"""A two-layer transformer with four heads learns to spell words, padded to one length."""

import numpy as np

import chainrule as cr
from chainrule import nn

nn.seed(0)
rng = np.random.default_rng(0)
text = """attention batch bias chain derivative embedding epoch gradient graph head key layer logit
loss mask matrix momentum network neuron node query rule slope softmax tensor token value weight"""
words = text.split()
alphabet = "_.abcdefghijklmnopqrstuvwxyz"  # The dot marks both ends of a word.
PAD, IGNORE = 0, -100
length = max(len(word) for word in words) + 1


def get_batch(size=16):
    x, y = np.full((size, length), PAD), np.full((size, length), IGNORE)
    for row, word in enumerate(rng.choice(words, size)):
        tokens = [alphabet.index(letter) for letter in f".{word}."]
        x[row, : len(tokens) - 1] = tokens[:-1]
        y[row, : len(tokens) - 1] = tokens[1:]
    return x, y


def split_heads(x, n_heads):
    batch, time, width = x.shape
    return x.reshape(batch, time, n_heads, width // n_heads).transpose(0, 2, 1, 3)


def attend(q, k, v, mask):
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    shares = cr.softmax(cr.where(mask, scores, -np.inf), axis=-1)
    return shares @ v


class Attention(nn.Module):
    def __init__(self, width, n_heads):
        self.n_heads = n_heads
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.mix = nn.Linear(width, width)

    def forward(self, x, mask):
        q = split_heads(self.query(x), self.n_heads)
        k = split_heads(self.key(x), self.n_heads)
        v = split_heads(self.value(x), self.n_heads)
        heads = attend(q, k, v, mask)
        return self.mix(heads.transpose(0, 2, 1, 3).reshape(x.shape))


class Block(nn.Module):
    def __init__(self, width, n_heads):
        self.norm1 = nn.LayerNorm(width)
        self.attention = Attention(width, n_heads)
        self.norm2 = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x, mask):
        x = x + self.attention(self.norm1(x), mask)
        hidden = cr.gelu(self.up(self.norm2(x)))
        return x + self.down(hidden)


class Transformer(nn.Module):
    def __init__(self, width=32, n_heads=4, n_layers=2):
        self.token = nn.Embedding(len(alphabet), width)
        self.position = nn.Embedding(length, width)
        self.blocks = [Block(width, n_heads) for _ in range(n_layers)]
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, len(alphabet))

    def forward(self, tokens):
        time = tokens.shape[1]
        causal = np.tril(np.ones((time, time), dtype=bool))
        mask = causal & (tokens != PAD)[:, None, None, :]
        x = self.token(tokens) + self.position(np.arange(time))
        for block in self.blocks:
            x = block(x, mask)
        logits = self.output(self.norm(x))
        return logits


model = Transformer()
optimizer = nn.AdamW(model.parameters(), lr=0.005)


def compute_loss(x, y):
    logits = model(x)
    counted = y.reshape(-1) != IGNORE
    targets = y.reshape(-1) * counted
    losses = nn.cross_entropy(logits.reshape(-1, len(alphabet)), targets, reduction="none")
    loss = (losses * counted).sum() / counted.sum()
    return loss


if __name__ == "__main__":
    for step in range(151):
        loss = compute_loss(*get_batch())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 25 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
