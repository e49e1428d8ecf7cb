"""A model as JSON and some arrays, and back.

JSON's own values stand for themselves. Anything else is an object with one key that says what it
is, such as {"array": 3} or {"object": ["Ridge", {...its attributes}]}.
"""

import math
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

import thalweg
from thalweg.errors import InputError
from thalweg.models.inputs import is_dask, is_sparse
from thalweg.rows import Array
from thalweg.rows.arrays import to_host

# The only classes that a file can name: the public estimators, and these parts of models.
PARTS = {
    "rows.coded": ["Coded"],
    "rows.dense": ["Dense"],
    "rows.moments": ["Moments"],
    "rows.sparse": ["Sparse"],
    "optimize.bellman": ["Experience"],
    "models.anomaly.gaussian": ["Gaussian"],
    "models.bayes.bernoulli": ["Bernoullis"],
    "models.bayes.categorical": ["Categories"],
    "models.bayes.gaussian": ["Gaussians"],
    "models.bayes.multinomial": ["Multinomials"],
    "models.bayes.table": ["TableNB", "Numbers"],
    "models.linear.inference": ["Inference"],
    "models.linear.polynomial": ["Polynomial"],
    "models.logistic.maximum_likelihood": ["Likelihood"],
    "models.neural.scaling": ["Scaling"],
    "models.svm.nystroem": ["Nystroem"],
    "tables.column": ["Column"],
    "tables.encoder": ["Encoder"],
    "tables.features": ["Category"],
    "tables.profile": ["Profile"],
    "tables.quantities": ["Number"],
    "tables.words": ["Words"],
    "workflow.guards": ["Use"],
    "workflow.reinforcement.policy": ["Policy"],
    "workflow.supervised.allowances": ["Widening", "Pile"],
    "workflow.supervised.corrections": ["Scale", "Correction"],
    "workflow.supervised.findings": ["Findings"],
    "workflow.supervised.model": ["Model"],
    "workflow.supervised.predictor": ["Blend", "Member", "Guess", "Mapped"],
    "workflow.supervised.ranges": ["Ranges", "Sizes"],
    "workflow.supervised.target": ["Target"],
    "workflow.supervised.trend": ["Trend"],
    "workflow.table_model": ["Schema"],
    "workflow.unlabelled.anomalies": ["Anomalies"],
    "workflow.unlabelled.basis": ["Basis"],
    "workflow.unlabelled.components": ["Components"],
    "workflow.unlabelled.divisions": ["Division"],
    "workflow.unlabelled.groups": ["Groups"],
    "workflow.unlabelled.known_anomalies": ["Validation"],
    "workflow.unlabelled.normalising": ["Normaliser", "Measure"],
    "workflow.unlabelled.portraits": ["Portrait", "Trait"],
    "workflow.unlabelled.rules": ["Rule"],
}
_HOMES = {name: module for module, names in PARTS.items() for name in names}

SMALL = 2**18  # bytes; to copy a smaller array takes less time than to give it a zip entry


class Arrays:
    """Gathers a model's arrays, each once. The small ones lie end to end in one array of bytes."""

    def __init__(self) -> None:
        self.large: dict[str, Array] = {}
        self.small: list[Array] = []
        self.small_bytes = 0
        self.nodes: dict[int, tuple[Any, Array]] = {}  # by id; holding the array keeps that unique

    def node(self, array: Array) -> Any:
        """What stands for `array` in the document."""
        if id(array) not in self.nodes:
            self.nodes[id(array)] = self._add(array), array
        return self.nodes[id(array)][0]

    def _add(self, array: Array) -> Any:
        if array.nbytes > SMALL or array.dtype.kind == "V":  # a record's type has no short name
            self.large[str(index := len(self.large))] = array
            return {"array": index}
        start, order = self.small_bytes, "F" if array.flags.fnc else "C"
        padding = -array.nbytes % 16  # so that the next one is aligned
        self.small += array.ravel(order).view(np.uint8), bytes(padding)
        self.small_bytes += array.nbytes + padding
        return {"small": [start, array.dtype.str, array.shape, order]}

    def by_name(self) -> dict[str, Array]:
        small = {"small": np.frombuffer(b"".join(self.small), np.uint8)}
        return self.large | small if self.small else self.large


class UnknownClassError(Exception):
    pass


@cache
def _class_named(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"thalweg.{_HOMES[name]}"), name)
    if name in thalweg.__all__ and hasattr(getattr(thalweg, name), "fit"):
        return getattr(thalweg, name)
    raise UnknownClassError(repr(name))


def to_document(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON. Its arrays are added to `arrays`, each once."""
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, list):
        return [to_document(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [to_document(item, arrays) for item in value]}
    if isinstance(value, dict):
        return {"dict": to_document([list(pair) for pair in value.items()], arrays)}
    value = to_host(value)
    if isinstance(value, np.generic):
        if value.dtype.kind in "mM":  # a date or a duration
            return {"scalar": to_document(np.asarray(value), arrays)}
        return to_document(value.item(), arrays)
    if isinstance(value, int | str):  # of a subclass, such as an enumeration
        return value
    if hasattr(value, "to_numpy"):  # a series or frame that was given as a parameter
        value = value.to_numpy()
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": to_document(value.tolist(), arrays)}
        return arrays.node(value)
    if is_sparse(value):
        csr = value.tocsr()
        return {"csr": to_document([csr.data, csr.indices, csr.indptr, csr.shape], arrays)}
    if is_dask(value) or isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # the caller's, such as a label for each row on a cluster; nothing learned
    name = _name_of(value)
    unsaved = _unsaved(_class_named(name))
    state = {k: to_document(v, arrays) for k, v in vars(value).items() if k not in unsaved}
    return {"object": [name, state]}


def _name_of(value: object) -> str:
    name = type(value).__name__
    try:
        if _class_named(name) is type(value):
            return name
    except UnknownClassError:
        pass
    raise InputError(f"Cannot save a {name}: a model file holds only Thalweg's own models.")


@cache
def _unsaved(cls: type) -> set[str]:
    """The attributes that an object can work out again, and the one that scikit-learn lends it."""
    members = (member for base in cls.__mro__ for member in vars(base).items())
    return {name for name, it in members if isinstance(it, cached_property)} | {"_metadata_request"}


def from_document(node: Any, arrays: dict[str, Array]) -> Any:
    if type(node) is list:
        return [from_document(item, arrays) for item in node]
    if type(node) is not dict:
        return node
    [(kind, content)] = node.items()
    if kind == "object":
        cls, state = _class_named(content[0]), content[1]
        if not _unsaved(cls).isdisjoint(state):  # compiled loops trust what a model works out
            raise ValueError(f"a {content[0]} holds more than is ever saved")
        value = object.__new__(cls)
        vars(value).update({name: from_document(item, arrays) for name, item in state.items()})
        return value
    if kind == "small":
        start, dtype, shape, order = content
        flat = np.frombuffer(arrays["small"], dtype, math.prod(shape), start)
        return flat.reshape(shape, order=order)
    content = from_document(content, arrays)
    match kind:
        case "float":
            return float(content)
        case "scalar":
            return content[()]
        case "tuple":
            return tuple(content)
        case "dict":
            return dict(content)
        case "objects":
            return np.array(content, dtype=object)
        case "array":
            return arrays[str(content)]
        case "csr":
            from scipy.sparse import csr_array

            matrix = csr_array(tuple(content[:3]), shape=content[3])
            matrix.check_format(full_check=True)  # compiled loops trust these indices
            return matrix
    raise ValueError(f"unknown kind of value {kind!r}")
