"""How to minimise an `Objective`: where to start, and which pictures of its Hessian to offer."""

from dataclasses import replace

import numpy as np

from thalweg.models.objective import Objective
from thalweg.optimize.newton import Offer, Stop, minimise
from thalweg.optimize.solution import Solution
from thalweg.rows import Array, Coded, Dense

MOST_UNKNOWNS = 4_200  # in a matrix that is factored: 140 MB
AFFORDABLE = 25  # evaluations: a picture so cheap is taken from the start
SMALLEST_SAMPLE, LARGEST_SAMPLE = 2_500, 200_000  # rows
ROWS_PER_UNKNOWN = 40  # with fewer, a sample's Hessian misleads


def solve(objective: Objective, stop: Stop, start: Array = None) -> Solution:
    """The minimum of J. Many rows are approached through a sample of them, and that likewise.

    The sample gives the start and the Hessian, so that all the rows are read only three or four
    times. They still decide when to stop, since a sample can miss a rare class or category.
    """
    sample = _sample(objective)
    if start is None:
        start = np.zeros(objective.shape)
        if sample is not None:
            start = solve(sample, replace(stop, tol=0.03, max_steps=30)).x
    if objective.l1 is not None:
        from thalweg.optimize.proximal import orthant_wise, proximal_newton

        l1 = np.broadcast_to(objective.each(objective.l1), objective.shape)
        if start.size <= MOST_UNKNOWNS and Prices(objective).full < 8 * AFFORDABLE:
            return proximal_newton(objective, objective.hessian, l1, start, stop)
        return orthant_wise(objective, objective.diagonal, l1, start, stop)
    return minimise(objective, offers(objective, sample), start, stop)


def _sample(objective: Objective) -> Objective | None:
    n, unknowns = objective.rows.count, int(np.prod(objective.shape))
    count = max(min(n // 16, LARGEST_SAMPLE), SMALLEST_SAMPLE, ROWS_PER_UNKNOWN * unknowns)
    return objective.sample(count) if count <= n / 6 and unknowns <= MOST_UNKNOWNS else None


def offers(objective: Objective, sample: Objective | None = None) -> list[Offer]:
    """The pictures within reach, from the best that is affordable at once to the best of all."""
    width, k = objective.rows.width + 1, objective.classes
    prices = Prices(objective)
    found = [Offer(objective.diagonal, 2)]
    if k and width <= MOST_UNKNOWNS:
        found.append(Offer(objective.kronecker, prices.kronecker))
    if sample is not None:
        found.append(Offer(sample.full, Prices(sample).full * sample.rows.count / prices.rows))
    if width * (k or 1) <= MOST_UNKNOWNS:
        found.append(Offer(objective.full, prices.full, exact=True))
    choices = found if sample is None else found[:-1]
    first = max(i for i, offer in enumerate(choices) if i == 0 or offer.price <= AFFORDABLE)
    return found[first:]


class Prices:
    """Roughly what each picture costs, in evaluations of J. The figures are nanoseconds of a core."""

    def __init__(self, objective: Objective) -> None:
        X, self.rows = objective.rows.glimpse.X, objective.rows.count
        n, d, k = self.rows, X.shape[1], objective.classes or 1
        numbers = X.numbers if isinstance(X, Coded) else X
        dense = numbers.shape[1] if isinstance(numbers, Dense) else 0
        sparse = X.entries / X.shape[0] - dense  # entries in a row

        evaluation = 1e5 + n * (dense * (0.4 + 0.06 * k) + sparse * (2 + k) + 10 * k) + 30 * d * k
        gram = 2e4 + n * (dense * (1 + dense / 60) + sparse * (dense + 2 * sparse + 10)) + 5 * d * d
        unknowns = (d + 1) * k
        factor = unknowns**3 / 120 + 5 * unknowns**2
        self.full = (max(k * (k - 1) / 2, 1) * gram + factor) / evaluation + 0.5
        self.kronecker = (gram + d**3 / 4 + 100 * d * d) / evaluation + 1
