"""A 2-2-1 network learns the four points of XOR."""

from chainrule import nn

nn.seed(1)
points = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
targets = [0.0, 1.0, 1.0, 0.0]

model = nn.MLP(2, [2, 1], activation="tanh")
optimizer = nn.SGD(model.parameters(), lr=0.2)


def compute_loss(points, targets):
    predictions = [model(point) for point in points]
    errors = [(p - t) ** 2 for p, t in zip(predictions, targets, strict=True)]
    loss = sum(errors) / len(errors)
    return loss


if __name__ == "__main__":
    for step in range(501):
        loss = compute_loss(points, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.data:.4f}")
    for point in points:
        print(point, "->", round(model(point).data, 2))
