"""Helpers that become machine code only as part of the kernels that call them.

`numba.njit` optimises and assembles every function on its own, and again inside each of its callers. The grower has a
hundred of them, so that would be a third of a first fit's wait.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from ensemblekit.kernels.pipeline import Pipeline


class _LinkedOnly(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def link_into_callers(function: Callable[..., Any], options: dict[str, Any], on_compile: Callable[[], None]) -> None:
    """Let compiled code call the function, with positional arguments."""

    @cache
    def lowered(arguments: tuple[Any, ...]) -> Any:
        on_compile()
        flags, target = compiler.Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, {"nopython": True, **options})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _LinkedOnly(target.codegen(), function.__qualname__)
        return Pipeline(target.typing_context, target, library, arguments, None, flags, {}).compile_extra(function)

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            # As plain types, or each constant that a caller passes would compile a copy of its own.
            return lowered(tuple(map(types.unliteral, arguments))).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = lowered(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)
