"""Asking the processor for a record before it is needed."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_CACHE_LINE = 64
_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)
_PREFETCH = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
_TO_WRITE_SOON = _INT(1), _INT(3), _INT(1)


def _prefetch(typing_context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=_PREFETCH)
        start = builder.bitcast(arguments[0], _BYTES)
        for offset in [*range(0, record.size, _CACHE_LINE), record.size - 1]:
            builder.call(hint, [builder.gep(start, [_INT(offset)]), *_TO_WRITE_SOON])

    return types.void(record), emit


prefetch = cast(Callable[[Any], None], intrinsic(_prefetch))
"""Takes a record, in compiled code only. It is a hint, and changes no result."""
