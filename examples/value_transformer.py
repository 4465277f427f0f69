"""A one-layer character transformer in which every number is a Value. It learns names."""

import random

import chainrule as cr
from chainrule import nn

random.seed(0)
names = ["isabella", "marianna", "daniela", "gabriella", "annabel", "mariella", "daniel", "bella"]
alphabet = ".abcdefghijklmnopqrstuvwxyz"  # The dot marks both ends of a name.
width, n_heads, max_length = 16, 4, 12
head_size = width // n_heads


def matrix(rows, columns):
    return [[cr.Value(random.gauss(0, 0.1)) for _ in range(columns)] for _ in range(rows)]


weights = {
    "token": matrix(len(alphabet), width),
    "position": matrix(max_length, width),
    "query": matrix(width, width),
    "key": matrix(width, width),
    "value": matrix(width, width),
    "mix": matrix(width, width),
    "up": matrix(4 * width, width),
    "down": matrix(width, 4 * width),
    "output": matrix(len(alphabet), width),
}
parameters = [w for table in weights.values() for row in table for w in row]
optimizer = nn.Adam(parameters, lr=0.01)


def dot(a, b):
    return sum(ai * bi for ai, bi in zip(a, b, strict=True))


def add(a, b):
    return [ai + bi for ai, bi in zip(a, b, strict=True)]


def linear(x, w):
    return [dot(row, x) for row in w]


def softmax(scores):
    largest = max(score.data for score in scores)
    exps = [(score - largest).exp() for score in scores]
    total = sum(exps)
    return [e / total for e in exps]


def rms_norm(x):
    mean_square = dot(x, x) / len(x)
    scale = (mean_square + 1e-5) ** -0.5
    return [xi * scale for xi in x]


def attention(x, keys, values):
    query = linear(x, weights["query"])
    keys.append(linear(x, weights["key"]))
    values.append(linear(x, weights["value"]))
    heads = []
    for start in range(0, width, head_size):
        end = start + head_size
        scores = [dot(query[start:end], key[start:end]) / head_size**0.5 for key in keys]
        shares = softmax(scores)
        heads += [dot(shares, [value[i] for value in values]) for i in range(start, end)]
    return linear(heads, weights["mix"])


def feed_forward(x):
    hidden = [h.relu() for h in linear(x, weights["up"])]
    return linear(hidden, weights["down"])


def transformer(token, position, keys, values):
    x = add(weights["token"][token], weights["position"][position])
    x = add(x, attention(rms_norm(x), keys, values))
    x = add(x, feed_forward(rms_norm(x)))
    logits = linear(x, weights["output"])
    return logits


def compute_loss(name):
    tokens = [alphabet.index(letter) for letter in f".{name}."]
    keys, values, losses = [], [], []
    for position in range(len(tokens) - 1):
        logits = transformer(tokens[position], position, keys, values)
        probabilities = softmax(logits)
        losses.append(-probabilities[tokens[position + 1]].log())
    loss = sum(losses) / len(losses)
    return loss


if __name__ == "__main__":
    print(len(parameters), "weights")
    for step in range(33):
        loss = compute_loss(names[step % len(names)])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 8 == 0:
            print(f"step {step}: loss {loss.data:.4f}")
