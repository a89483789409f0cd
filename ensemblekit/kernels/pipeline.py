"""numba's compiler, less the work that our kernels don't need."""

import gc
from typing import Any

from numba.core import compiler

#: These serve closures, array expressions, `with` blocks and reference counts.
SKIPPED_PASSES = {
    "inline_closure_likes",
    "inline_inlinables",
    "inline_overloads",
    "ir_legalization",
    "nopython_rewrites",
    "with_lifting",
}


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [entry for entry in pipeline.passes if entry[0].name() not in SKIPPED_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """The compiler makes millions of objects, and searching them for cycles would take a tenth of its time."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()
