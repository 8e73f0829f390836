"""Asking the processor for a record before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, int32_t, voidptr_t
from numba.extending import intrinsic

_CACHE_LINE = 64
_PREFETCH = ir.FunctionType(ir.VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
_TO_WRITE_SOON = int32_t(1), int32_t(3), int32_t(1)


@intrinsic
def prefetch(typing_context: Any, record: Any) -> Any:
    """`prefetch(record)`, in compiled code. It is only a hint, and changes no result."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        hint = get_or_insert_function(builder.module, _PREFETCH, "llvm.prefetch.p0")
        start = builder.bitcast(arguments[0], voidptr_t)
        for offset in [*range(0, record.size, _CACHE_LINE), record.size - 1]:
            builder.call(hint, [builder.gep(start, [int32_t(offset)]), *_TO_WRITE_SOON])

    return types.void(record), emit
