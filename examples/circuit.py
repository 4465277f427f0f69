"""A circuit of three kinds of gate: add shares a gradient, multiply swaps it, max routes it."""

import chainrule as cr

x, y, z, w = cr.Value(3.0), cr.Value(-4.0), cr.Value(2.0), cr.Value(-1.0)


def circuit(x, y, z, w):
    product = x * y
    larger = cr.maximum(z, w)
    total = product + larger
    out = total * 2
    return out


if __name__ == "__main__":
    for step in range(5):
        out = circuit(x, y, z, w)
        for node in (x, y, z, w):
            node.grad = 0.0
        out.backward()
        gradients = [round(node.grad, 2) for node in (x, y, z, w)]
        print(f"step {step}: output {out.data:.4f}, gradients {gradients}")
        for node in (x, y, z, w):
            node.data -= 0.01 * node.grad
