"""A model is a sum over blocks of rows. This layer alone knows where the rows live."""

from thalweg.rows.arrays import Array
from thalweg.rows.base import Rows
from thalweg.rows.block import Block
from thalweg.rows.coded import Coded
from thalweg.rows.dense import Dense
from thalweg.rows.matrix import Matrix
from thalweg.rows.memory import MemoryRows, rows_of
from thalweg.rows.sparse import Sparse

__all__ = ["Array", "Block", "Coded", "Dense", "Matrix", "MemoryRows", "Rows", "Sparse", "rows_of"]
