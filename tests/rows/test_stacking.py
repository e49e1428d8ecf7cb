import numpy as np
import pytest
from numpy.testing import assert_array_equal

from thalweg.rows import Block, Dense
from thalweg.rows.stacking import concatenated

SIGNALLING_NAN = np.uint32(0x7F800001).view(np.float32)


@pytest.mark.filterwarnings("error")
def test_blocks_are_widened_whatever_fresh_memory_holds(monkeypatch):
    blocks = [Block(Dense(np.ones((2, 3), np.float32))), Block(Dense(np.full((1, 3), 0.1)))]
    with monkeypatch.context() as patch:
        patch.setattr(np, "empty", lambda shape, dtype: np.full(shape, SIGNALLING_NAN, dtype))
        whole = concatenated(blocks)
    assert_array_equal(whole.X.values, [[1] * 3, [1] * 3, [0.1] * 3])
