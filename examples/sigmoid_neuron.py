"""A sigmoid neuron with two inputs, written as eight gates."""

import chainrule as cr

w0, w1, b = cr.Value(2.0), cr.Value(-3.0), cr.Value(-3.0)
x0, x1 = cr.Value(-1.0), cr.Value(-2.0)


def neuron(x0, x1):
    p0 = w0 * x0
    p1 = w1 * x1
    total = p0 + p1
    z = total + b
    negated = -z
    e = negated.exp()
    denominator = e + 1
    out = 1 / denominator
    return out


if __name__ == "__main__":
    # Gradient descent on the output teaches the neuron to stay off for this input.
    for step in range(10):
        out = neuron(x0, x1)
        for node in (w0, w1, b, x0, x1):
            node.grad = 0.0
        out.backward()
        print(f"step {step}: output {out.data:.4f}, gradient of w0 {w0.grad:.4f}")
        for weight in (w0, w1, b):
            weight.data -= 0.5 * weight.grad
