"""What least squares leaves over: Zᵀr and rᵀr, for Z = [1, x − origin] and r = y − Z·theta."""

import numpy as np

from thalweg.models.linear.polynomial import Polynomial
from thalweg.optimize.compensated import Twice
from thalweg.rows import Array, Block, Rows
from thalweg.rows.arrays import as_float, column_sums


def residual_sums(rows: Rows, origin: Array, theta: Array) -> tuple[Array, Array]:
    """Both sums, weighted, in one pass: (1 + d, k) and (k,)."""

    def sums(block: Block) -> tuple[Array, Array]:
        X, xp = block.X.minus(origin), block.X.xp
        r = block.Y - X.beside(theta[0]) - X @ theta[1:]
        weighted = block.weighted(r)
        total = column_sums(weighted)[None, :]
        return xp.concat([total, X.tdot(weighted)]), column_sums(weighted * r)

    return rows.fold(sums)


class ExactResiduals:
    """The same for a few rows, in compensated arithmetic. Near the optimum, Zᵀr is what is left
    when large products cancel, so plain floats would give only their rounding."""

    def __init__(self, rows: Rows, terms: Polynomial, origin: Array) -> None:
        block = rows.sample(rows.count)
        self.y, self.weight = block.Y.T, block.weight
        # Here rows run along the last axis: Z is (1 + d, n), and r is (k, n).
        x = np.ascontiguousarray(as_float(block.X.to_dense()).T)
        high, low = np.ones((1 + terms.count, len(block))), np.zeros((1 + terms.count, len(block)))
        if terms.degree == 1:
            high[1:] = x
        else:
            columns = Twice.sum_of(x, 0 if terms.origin is None else -terms.origin[:, None])
            place = {term: i for i, term in enumerate([(), *terms.terms])}
            for i, term in enumerate(terms.terms, 1):
                product = Twice(high, low)[place[term[:-1]]] * columns[term[-1]]
                high[i], low[i] = product.high, product.low
        self.Z = (Twice(high, low) + -np.append(0, origin)[:, None])[:, None]

    def __call__(self, theta: Twice) -> tuple[Array, Array]:
        error = (self.Z * theta[:, :, None]).sum(axis=0) + -self.y
        weighted = error if self.weight is None else error * Twice(self.weight, 0.0)
        return -(self.Z * weighted).sum(axis=2).rounded(), (weighted.high * error.high).sum(axis=1)
