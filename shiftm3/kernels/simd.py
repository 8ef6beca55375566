"""SIMD intrinsics, for the few loops that Numba does not vectorize automatically.

They emit portable LLVM vectors, which compile to the instruction set of the executor's CPU.
An `index` counts elements from the start of a contiguous array, and is not bounds-checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from shiftm3.kernels.jit import CPU_TARGET

LANE_COUNT = 64
# The vector registers hold 512 floats with AVX-512, and 128 without. Accumulators that spill from
# them take twice as long. The flag only sets how many accumulate at once, so results are identical.
HAS_AVX512 = "+avx512f" in CPU_TARGET[2]
# Four accumulators of this length fit in the registers.
PARTIAL_LANE_COUNT = LANE_COUNT if HAS_AVX512 else LANE_COUNT // 4


class SimdVector(types.Type):
    """The Numba type of `lane_count` values of `dtype`."""

    def __init__(self, dtype: Any, lane_count: int = LANE_COUNT) -> None:
        self.dtype, self.lane_count = dtype, lane_count
        super().__init__(f"SimdVector({dtype}, {lane_count})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: SimdVector) -> None:
        element_type = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element_type, vector.lane_count))


def _define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Apply Numba's `intrinsic`, whose own type annotations reject the callers' arguments.

    `definition` takes the argument types, and returns a signature and a code generator.
    """
    return intrinsic(definition)


@_define_intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    return _define_load(array, SimdVector(array.dtype))


@_define_intrinsic
def load_partial_vector(_: Any, array: Any, index: Any) -> Any:
    return _define_load(array, SimdVector(array.dtype, PARTIAL_LANE_COUNT))


def _define_load(array: Any, vector: SimdVector) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = context.get_value_type(vector)
        return builder.load(_emit_address(context, builder, array, arguments, vector_type), align=1)

    return vector(array, types.uint64), emit_code


@_define_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, array, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.uint64, SimdVector(array.dtype, vector.lane_count)), emit_code


@_define_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line of `array[index]`, for a later `load_vector`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, array, arguments, cgutils.int8_t)
        llvm_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, llvm_type, "llvm.prefetch.p0i8")
        # The constants mean: read access, highest locality, data cache.
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, types.uint64), emit_code


@_define_intrinsic
def broadcast_scalar(_: Any, value: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_broadcast(builder, arguments[0])

    return SimdVector(value)(value), emit_code


@_define_intrinsic
def multiply_add(_: Any, accumulator: Any, factor: Any, vector: Any) -> Any:
    """Compute `accumulator + factor * vector` in float32. `vector` may hold integers."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addend, scalar, multiplicand = arguments
        if isinstance(vector.dtype, types.Integer):
            multiplicand = builder.sitofp(multiplicand, addend.type)
        llvm_type = ir.FunctionType(addend.type, [addend.type] * 3)
        name = f"llvm.fmuladd.v{vector.lane_count}f32"
        function = cgutils.get_or_insert_function(builder.module, llvm_type, name)
        multiplier = _emit_broadcast(builder, scalar, vector.lane_count)
        return builder.call(function, [multiplier, multiplicand, addend])

    return accumulator(
        SimdVector(types.float32, vector.lane_count), types.float32, vector
    ), emit_code


@_define_intrinsic
def compare_greater(_: Any, vector: Any, threshold: Any) -> Any:
    """Return a mask whose bit `i` is set if byte `i` of `vector` is greater than `threshold`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.icmp_unsigned(">", arguments[0], _emit_broadcast(builder, arguments[1]))
        return builder.bitcast(mask, ir.IntType(LANE_COUNT))

    return types.uint64(SimdVector(types.uint8), types.uint8), emit_code


@_define_intrinsic
def count_set_bits(_: Any, mask: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@_define_intrinsic
def count_trailing_zeros(_: Any, mask: Any) -> Any:
    """Return the index of the lowest set bit, or 64 if `mask` is 0."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.uint64(types.uint64), emit_code


@_define_intrinsic
def map_byte_range(_: Any, vector: Any, start: Any, count: Any, target: Any, default: Any) -> Any:
    """Map each byte `start + i` with `i < count` to `target + i`. Other lanes copy `default`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts, counts, targets = (_emit_broadcast(builder, value) for value in arguments[1:4])
        offsets = builder.sub(arguments[0], starts)
        is_in_range = builder.icmp_unsigned("<", offsets, counts)
        return builder.select(is_in_range, builder.add(offsets, targets), arguments[4])

    return default(
        SimdVector(types.uint8), types.uint8, types.uint8, types.uint8, vector
    ), emit_code


def _emit_address(context: Any, builder: Any, array_type: Any, arguments: Any, pointee: Any) -> Any:
    array, index = arguments[:2]
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, pointee.as_pointer())


def _emit_broadcast(builder: Any, value: Any, lane_count: int = LANE_COUNT) -> Any:
    zeros = ir.Constant(ir.VectorType(value.type, lane_count), None)
    vector = builder.insert_element(zeros, value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, zeros, ir.VectorType(ir.IntType(32), lane_count)(None))
