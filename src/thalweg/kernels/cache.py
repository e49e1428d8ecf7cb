"""Compiled kernels, kept between runs.

Numba chooses the folder: NUMBA_CACHE_DIR, else beside the source, else the user's cache folder. But
its own files will not do. They miss an edit to any file but the kernel's. And they number its
signatures in a shared index, so two processes that compile at once can file one's code under the
other's types. Here each signature has a file to itself.
"""

import hashlib
import inspect
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import is_jitted

from thalweg.errors import InputError
from thalweg.files import replacing


def _digest_of(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


# Taken on import, so that an upgrade during a run cannot give old code the new sources' digest.
_PACKAGE = {file: _digest_of(file) for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))}


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A file holds a digest of the sources and the code, and then the code."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # A kernel takes in functions and constants from this package, its own module, and the
        # modules of any kernels that its module names.
        named = [each.py_func for each in function.__globals__.values() if is_jitted(each)]
        own = {Path(inspect.getfile(each)) for each in (function, *named)}
        digests = sorted(map(_digest_of, own - _PACKAGE.keys()))
        self._sources = b"".join([numba.__version__.encode(), *_PACKAGE.values(), *digests])

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            saved = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if saved[:32] != self._digest(saved[32:]):
            return None
        rtsys.initialize(context)  # Numba would import its whole compiler here, for nothing
        return self._impl.rebuild(context, pickle.loads(saved[32:]))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            code, file = dumps(self._impl.reduce(compiled)), self._file(signature, compiled.codegen)
            with suppress(InputError), replacing(file) as draft:  # a full disk costs only time
                draft.write(self._digest(code) + code)

    def _file(self, signature: Any, codegen: Any) -> Path:
        types = getattr(signature, "args", signature)
        key = hashlib.sha256(repr((types, codegen.magic_tuple())).encode()).hexdigest()[:20]
        name = f"{self._py_func.__module__}.{self._py_func.__name__}.{key}"
        return Path(self.cache_path, f"{name}.{sys.implementation.cache_tag}.nbc")

    def _digest(self, code: bytes) -> bytes:
        return hashlib.sha256(self._sources + code).digest()
