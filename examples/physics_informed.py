"""A network solves u″ = −π² sin πx with u(0) = u(1) = 0. The true solution is sin πx."""

import numpy as np

import chainrule as cr
from chainrule import nn

nn.seed(0)
points = np.linspace(0, 1, 32).reshape(-1, 1)
ends = np.array([[0.0], [1.0]])

model = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1))
optimizer = nn.Adam(model.parameters(), lr=0.01)


def derivative(f):
    # Each output depends on its own point only, so the gradient of the sum holds every slope.
    return cr.grad(lambda x: f(x).sum())


def compute_loss(x):
    u_xx = derivative(derivative(model))(x)
    residual = u_xx + np.pi**2 * np.sin(np.pi * x)
    equation_loss = (residual**2).mean()
    boundary_loss = (model(ends) ** 2).mean()
    loss = equation_loss + 10 * boundary_loss
    return loss


if __name__ == "__main__":
    for step in range(601):
        loss = compute_loss(points)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
    error = nn.predict(model, points) - np.sin(np.pi * points)
    print(f"largest error {np.abs(error).max():.4f}")
