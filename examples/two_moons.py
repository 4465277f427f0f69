"""A 2-16-16-1 network of Values separates two moons, with a hinge loss and weight decay."""

from chainrule import nn

nn.seed(0)
points, classes = nn.data.moons(100)
labels = 2.0 * classes - 1  # -1 or +1

model = nn.MLP(2, [16, 16, 1])
optimizer = nn.SGD(model.parameters(), lr=0.1, momentum=0.8)


def compute_loss(points, labels):
    scores = [model(point) for point in points]
    margins = [(1 - label * score).relu() for label, score in zip(labels, scores, strict=True)]
    data_loss = sum(margins) / len(margins)
    penalty = 1e-4 * sum(p * p for p in model.parameters())
    loss = data_loss + penalty
    return loss


if __name__ == "__main__":
    for step in range(61):
        loss = compute_loss(points, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.data:.4f}")
    right = [model(point).data * label > 0 for point, label in zip(points, labels, strict=True)]
    print(f"accuracy {sum(right) / len(right):.0%}")
