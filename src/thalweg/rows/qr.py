"""The QR factor of rows, in one pass. It keeps the digits that squaring them would lose."""

import numpy as np

from thalweg.rows.arrays import Array
from thalweg.rows.base import Rows
from thalweg.rows.block import Block


def triangle(rows: Rows, origin: Array, *, centre: bool = True) -> Array:
    """R, such that RᵀR = Σᵢ wᵢ zᵢzᵢᵀ for z = x − origin, or with `centre` for z = x − mean.

    If `origin` is longer than x, then z goes on with the targets.
    """
    d = rows.width

    def of_block(block: Block) -> Array:
        X, xp = block.X, block.X.xp
        # What a leading column of ones takes out of the others is their mean.
        columns = [X.ones()[:, None][:, : int(centre)], X.minus(origin[:d]).to_dense()]
        if len(origin) > d:
            columns.append(block.Y - X.beside(origin[d:]))
        Z = xp.concat(columns, axis=1)
        if block.weight is not None:
            Z *= xp.sqrt(block.weight)[:, None]
        return np.linalg.qr(Z, mode="r") if xp is np else xp.linalg.qr(Z)[1]

    def merge(above: Array, below: Array) -> Array:
        return np.linalg.qr(np.vstack([above, below]), mode="r")

    R = rows.fold(of_block, merge, tile=max(2**16 // d, 4 * d))
    return R[1:, 1:] if centre else R
