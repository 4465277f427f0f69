"""SciPy fits a Gaussian process's length scale, signal and noise, with gradients from cr.grad."""

import numpy as np
from scipy.optimize import minimize

import chainrule as cr

rng = np.random.default_rng(0)
x = np.sort(rng.uniform(0, 6, 30))
y = np.sin(2 * x) + rng.normal(0, 0.1, 30)
start = np.zeros(3)  # The logarithms of the three settings, so that each stays positive.


def kernel(x, length, signal):
    distances = x[:, None] - x[None, :]
    return signal**2 * np.exp(-0.5 * (distances / length) ** 2)


def negative_log_likelihood(log_settings):
    length, signal, noise = np.exp(log_settings)
    K = kernel(x, length, signal) + noise**2 * np.eye(len(x))
    misfit = 0.5 * y @ np.linalg.solve(K, y)
    complexity = 0.5 * np.log(np.linalg.det(K))
    return misfit + complexity + 0.5 * len(x) * np.log(2 * np.pi)


if __name__ == "__main__":
    print(f"start: loss {negative_log_likelihood(start):.4f}")
    found = minimize(negative_log_likelihood, start, jac=cr.grad(negative_log_likelihood))
    print(f"after {found.nit} steps: loss {found.fun:.4f}")
    print("length scale, signal and noise:", np.exp(found.x).round(3))
