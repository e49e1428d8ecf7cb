"""What each stand-in for the Hessian would cost, so that the cheapest way can be chosen."""

from thalweg.models.margins.design import tiny
from thalweg.models.margins.hessian import Hessian
from thalweg.optimize.preconditioners import RANK
from thalweg.rows import Coded, Dense, Rows

MOST_UNKNOWNS = 4_200  # in a matrix that is factored: 140 MB
AFFORDABLE = 18  # evaluations: an approximation so cheap is built from the start
SQUARISH = 1.3  # rows to a column, up to which an equation for each row is the cheaper
PATH_STEPS = 16  # of the interior-point method, as a rule


def is_by_rows(rows: Rows) -> bool:
    """Whether an interior-point step should solve an equation for each row."""
    return not tiny(rows) and rows.count < min(SQUARISH * rows.width, MOST_UNKNOWNS)


class Costs:
    """Roughly what each approximation costs, in evaluations of J. Terms are in nanoseconds."""

    def __init__(self, H: Hessian) -> None:
        objective = H.objective
        X, n = objective.rows.glimpse.X, objective.rows.count
        d, k = X.shape[1], objective.classes or 1
        numbers = X.numbers if isinstance(X, Coded) else X
        dense = numbers.shape[1] if isinstance(numbers, Dense) else 0
        sparse = objective.rows.row_entries - dense  # entries in a row
        if tiny(objective.rows):
            dense, sparse = d, 0
        self.dense = 2 * (dense + sparse) > d  # however the rows are stored
        reading = 0.4 if objective.is_small else 1.0  # from the cache, or from memory

        def evaluation(k: int) -> float:
            loss = 10 if k == 1 else 12 + 4 * k
            each_row = dense * (0.4 + 0.06 * k) * reading + sparse * (0.6 + 0.7 * k) + loss
            return 7e4 + n * each_row + 30 * d * k

        gram = 2e4 + n * (dense * (1 + dense / 60) + sparse * (dense + sparse / 2 + 8)) + 5 * d * d
        gram += 25 * n * (k > 1)  # the weights of a pair of classes
        grams = H.grams * (0.6 if H.may_be_rough else 1)
        unknowns = (d + 1) * k
        factor = unknowns**3 / 120 + 5 * unknowns**2
        self.full = (grams * gram + factor) / evaluation(k) + 0.5
        self.proximal = self.full + 4 * factor / evaluation(k)  # with the lasso that it leaves
        by_rows = n * n * (dense / 60 + sparse / 2 + 10) + n**3 / 120
        step = by_rows if is_by_rows(objective.rows) else gram + factor
        self.path = PATH_STEPS * (step / evaluation(k) + 3)  # all the way, with an l1 term
        root = d**3 / 25 + 40 * d * d
        self.pooled = (gram + root) / evaluation(k) + 1
        one = n * d * d / 50 if H.by_columns else gram * (0.6 if H.may_be_rough else 1)
        self.by_class = k * (one + root + 4e4) / evaluation(k) + 1
        self.deflated = 2 * evaluation(RANK) / evaluation(k) + 3
