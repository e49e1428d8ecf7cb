"""On a GPU, beside the PyTorch code that is usually written for each job. Needs CuPy and PyTorch.

Both sides start from float64 rows that are already on the GPU, and end with an answer on the host,
so the clock cannot stop before the GPU does. Memory is the host's.
"""

import numpy as np

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job
from thalweg.rows import devices
from thalweg.rows.arrays import beside, to_host

try:
    import torch

    devices.gpu()
    obstacle = "" if torch.cuda.is_available() else "this PyTorch was built without CUDA"
except (ImportError, thalweg.InputError) as error:
    obstacle = str(error.__cause__ or error)


def ours_and_theirs(*arrays):
    theirs = "cuda" if torch.cuda.is_available() else "cpu"
    return (
        [beside(devices.gpu(), array) for array in arrays],
        [torch.as_tensor(array, device=theirs) for array in arrays],
    )


def least_squares(n=1_000_000, d=100):
    X, y = data.regression(n, d)
    rows, (A, b) = ours_and_theirs(X, y)

    def ours():
        model = thalweg.LinearRegression().fit(*rows)
        return np.append(model.coef_, model.intercept_)

    def theirs():
        design = torch.column_stack([A, torch.ones_like(b)])
        return torch.linalg.lstsq(design, b[:, None]).solution[:, 0].cpu().numpy()

    return Race(ours, {"PyTorch": theirs}, lambda w: np.mean((X @ w[:-1] + w[-1] - y) ** 2))


def logistic(n=1_000_000, d=100):
    X, y = data.classification(n, d)
    rows, (A, labels) = ours_and_theirs(X, y)
    labels = labels.double()

    def ours():
        model = thalweg.LogisticRegression(C=1).fit(*rows)
        return np.append(model.coef_, model.intercept_)

    def theirs():
        w = torch.zeros(d + 1, dtype=A.dtype, device=A.device, requires_grad=True)
        optimiser = torch.optim.LBFGS([w], max_iter=1000, line_search_fn="strong_wolfe")

        def cost():
            optimiser.zero_grad()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(A @ w[:-1] + w[-1], labels)
            loss = loss + w[:-1] @ w[:-1] / (2 * n)
            loss.backward()
            return loss

        optimiser.step(cost)
        return w.detach().cpu().numpy()

    def objective(w):
        z = X @ w[:-1] + w[-1]
        return np.sum(np.logaddexp(0, z) - y * z) + w[:-1] @ w[:-1] / 2

    return Race(ours, {"PyTorch": theirs}, objective)


def kmeans(n=1_000_000, d=50, k=64, steps=20):
    X = data.features(n, d)
    [rows], [A] = ours_and_theirs(X)

    def ours():
        return thalweg.KMeans(k, init=X[:k], max_iter=steps, tol=0).fit(rows).cluster_centers_

    def theirs():
        centres = A[:k]
        for _ in range(steps):
            labels = torch.cdist(A, centres).argmin(dim=1)
            sums = torch.zeros_like(centres).index_add_(0, labels, A)
            centres = sums / torch.bincount(labels, minlength=k)[:, None]
        torch.cdist(A, centres).argmin(dim=1).cpu()  # the final labels, which a fit also gives
        return centres.cpu().numpy()

    def inertia(centres):
        return np.sum(X * X) + np.min((centres**2).sum(axis=1) - 2 * X @ centres.T, axis=1).sum()

    return Race(ours, {"PyTorch": theirs}, inertia)


def neighbours(n=200_000, d=50, queries=50_000, k=5):
    X, Q = data.features(n, d), data.features(queries, d, seed=1)
    (rows, asked), (A, B) = ours_and_theirs(X, Q)

    def ours():
        return to_host(thalweg.NearestNeighbors(k).fit(rows).kneighbors(asked)[1])

    def theirs():
        found = [torch.cdist(some, A).topk(k, largest=False).indices for some in B.split(1024)]
        return torch.cat(found).cpu().numpy()

    return Race(ours, {"PyTorch": theirs}, lambda found: np.sum((X[found] - Q[:, None]) ** 2))


if obstacle:
    print(f"Skipping the GPU jobs: {obstacle}")
else:
    job("GPU least squares 1M × 100", target=2)(least_squares)
    job("GPU logistic regression 1M × 100", target=2)(logistic)
    job("GPU k-means 1M × 50, 64 centres, 20 steps", target=2)(kmeans)
    job("GPU 5 neighbours of 50k queries among 200k × 50", target=2)(neighbours)
