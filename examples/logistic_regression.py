"""Logistic regression on a data frame, written with NumPy's functions: who passes the exam?"""

import numpy as np
import pandas as pd

import chainrule as cr

rng = np.random.default_rng(0)
students = pd.DataFrame(
    {
        "study": rng.uniform(0, 20, 200),
        "sleep": rng.normal(7, 1, 200),
        "absences": rng.poisson(3, 200),
    }
)
merit = 0.5 * students["study"] + students["sleep"] - 0.7 * students["absences"]
students["passed"] = (merit + rng.logistic(size=200) > 10).astype(int)

features = students[["study", "sleep", "absences"]]
features = (features - features.mean()) / features.std()
passed = students["passed"]

w = cr.Tensor(np.zeros(3))
b = cr.Tensor(0.0)


def predict(features):
    z = features @ w + b
    return 1 / (1 + np.exp(-z))


def compute_loss(features, passed):
    p = predict(features)
    loss = -np.mean(passed * np.log(p) + (1 - passed) * np.log(1 - p))
    return loss


if __name__ == "__main__":
    for step in range(201):
        loss = compute_loss(features, passed)
        w.grad = b.grad = None
        loss.backward()
        w.data -= 0.5 * w.grad
        b.data -= 0.5 * b.grad
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
    print(pd.Series(w.data, index=features.columns).round(2).to_string())
