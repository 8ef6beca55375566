"""The decorator that compiles kernels with Numba, and the key of their disk cache.

Numba's own cache is unsafe in two ways:

- It invalidates a kernel only when the kernel's file changes, although the machine code includes
  functions and constants from other modules.
- Its index maps each (signature, CPU) to a numbered data file, and the numbers are assigned without
  a lock. Two processes that compile at the same time can both write data file 1, so that the index
  entry of one refers to the machine code of the other.

The cache file names therefore include a hash of the CPU and of all imported source, and the
signature of each loaded kernel is verified.
"""

import ast
import functools
import hashlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target

CPU_TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
"""The LLVM triple, CPU name and CPU features that kernels are compiled for."""

_ROOT_PACKAGE = __name__.partition(".")[0]
# Compilation costs each worker a few seconds, so the result is cached next to the source, except in
# a zip file or a read-only installation.
_IS_CACHE_ENABLED = os.access(Path(__file__).parent, os.W_OK)


class _SignatureCheckedCache(FunctionCache):
    """A Numba cache that treats machine code for other argument types as a cache miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        result = super().load_overload(sig, target_context)
        return result if result is not None and result.signature.args == sig else None


def jit_compile[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, to code that releases the GIL."""
    # Sums may be reassociated so that they vectorize. NaN and infinity keep their semantics.
    options: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    if _IS_CACHE_ENABLED:  # Numba derives the cache file names from __qualname__
        function.__qualname__ += f"_{_compute_cache_key(function.__module__)}"
    dispatcher = numba.njit(nogil=True, **options)(function)
    if _IS_CACHE_ENABLED:
        dispatcher._cache = _SignatureCheckedCache(function)  # cache=True, with the subclass
    return cast(Function, dispatcher)


@functools.cache
def _compute_cache_key(module_name: str) -> str:
    """Hash the CPU, Numba's version, and the source of a module and of its transitive imports."""
    digest = hashlib.sha256(repr((CPU_TARGET, numba.__version__)).encode())
    module_names = [module_name]
    for name in module_names:  # breadth-first: the list grows during the iteration
        source, imported_names = _parse_module(name)
        digest.update(source)
        module_names += sorted(imported_names.difference(module_names))
    return digest.hexdigest()[:16]


@functools.cache
def _parse_module(module_name: str) -> tuple[bytes, frozenset[str]]:
    """Return a module's source, and the modules of this package that it imports at top level."""
    module = sys.modules[module_name]
    source = Path(inspect.getfile(module)).read_bytes()
    names: set[str] = set()
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative_name = "." * node.level + (node.module or "")
            parent = importlib.util.resolve_name(relative_name, module.__package__)
            names.update([parent, *(f"{parent}.{alias.name}" for alias in node.names)])
    return source, frozenset(
        name for name in names if name in sys.modules and name.partition(".")[0] == _ROOT_PACKAGE
    )
