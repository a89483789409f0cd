"""Decorators for compiled code.

Kernels are serial and release the GIL; threads come from a pool. They never allocate: callers pass
every buffer, so numba's reference counting, an atomic operation per array per call, can be off.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import compiler
from numba.core.ccallback import CFunc
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature
from numpy.typing import NDArray

from ensemblekit.kernels.linking import link_into_callers
from ensemblekit.kernels.pipeline import Pipeline

OPTIONS = {"error_model": "numpy", "_nrt": False}

#: An unsigned index skips numba's check for negative indices.
u: Callable[[Any], int] = numba.uint64


@cache
def source_digest() -> str:
    """A fingerprint of all our compiled code and of the settings that change it."""
    sources = ((path.parent.name, path.read_bytes()) for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = b"".join(
        source
        for folder, source in sources
        if folder in ("kernels", "trees") or re.search(b"@(kernel|helper|inlined)", source)
    )
    return hashlib.sha256(compiled + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:12]


@cache
def announce_compiling() -> None:
    """Once, and only to a person: a first fit is otherwise a long silence."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("ensemblekit: compiling kernels, which takes about 20 s and is then cached.", file=sys.stderr)


def cache_on_disk(compiled: Any) -> None:
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled.enable_caching()
        compiled._cache.load_overload = partial(_load, compiled._cache)


def _load(stored: Any, signature: Any, context: Any) -> Any:
    """numba's own would first set up its whole compiler, which takes 0.2 s. Loading needs only the runtime."""
    rtsys.initialize(context)
    with stored._guard_against_spurious_io_errors():
        loaded = stored._load_overload(signature, context)
        # Processes that compile a function for different types at once, as a cluster's workers do, can each take
        # the same file for their own. The other's code would misread the arguments.
        return loaded if loaded and loaded.signature.args == normalize_signature(signature)[0] else None
    return None


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    # numba's cache watches only the function's own file, and would keep a callee's old code.
    function.__qualname__ += f"_{source_digest()}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=Pipeline, **OPTIONS)(function)
    cache_on_disk(compiled)
    return cast(Function, compiled)


def for_types_of(compiled: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel for later arguments of these same types. Working them out at each call can take as long as a stump."""
    kinds = tuple(map(compiled.typeof_pyval, arguments))
    entry: Callable[..., Any] = compiled.compile(kinds)
    return entry


def helper[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a function that only other compiled code calls."""
    link_into_callers(function, {**OPTIONS, **options}, announce_compiling)
    return function


def compile_apart(
    function: Callable[..., None], arguments: tuple[Any, ...], version: str | None, **options: Any
) -> Any:
    """Compile a function that kernels call by its `address`, instead of each compiling a copy of it into itself.

    It is cached on disk under `version`, unless that is None. Keep the result alive while the address is in use.
    """
    function.__qualname__ = f"{function.__name__}_{source_digest()}{version}"
    pipeline = compiler.Compiler if options.get("_nrt") else Pipeline
    compiled = CFunc(function, (arguments, numba.void), {}, {**OPTIONS, **options}, pipeline)
    if version is not None:
        cache_on_disk(compiled)
    compiled.compile()
    return compiled


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper on a hot path, where passing its arrays would cost more than its work."""
    return helper(function, forceinline=True)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that can't be written. It also spares numba a second compilation for read-only input."""
    view = array.view()
    view.setflags(write=False)
    return view
