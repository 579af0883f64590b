"""How gxbench compiles its loops."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic


def kernel(
    function: Callable | None = None,
    *,
    reordered: bool = False,
    allocates: bool = True,
    inlined: bool = False,
) -> Any:
    """Compiled without the GIL, so that batches run side by side in threads.

    Sums may be `reordered` to run in SIMD lanes. A kernel that `allocates` nothing counts no references to arrays.
    """
    if function is None:
        return partial(kernel, reordered=reordered, allocates=allocates, inlined=inlined)
    fastmath = {"reassoc", "contract"} if reordered else False
    compiled = njit(nogil=True, error_model="numpy", fastmath=fastmath, _nrt=allocates, forceinline=inlined)(
        function
    )
    # Numba refuses where it finds no folder to write to. Each process then compiles for itself.
    with suppress(RuntimeError):
        if compiled is not function:
            compiled.enable_caching()
    return compiled


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the entry at the flat `index` of a contiguous array. It never faults."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", fnty=shape)
        # For reading, into every level of the data cache.
        builder.call(
            function, [builder.bitcast(builder.gep(data, [arguments[1]]), pointer), flag(0), flag(3), flag(1)]
        )

    return types.void(array, types.intp), emit
