"""A vector of eight floats or eight doubles, in portable LLVM IR.

Kernels use it like a scalar, with its lanes across independent work: frames, segments or bands. A
plain number beside a vector is broadcast in the vector's precision. Loads and stores index the
flattened array and are checked only under `NUMBA_BOUNDSCHECK=1`, so buffers must be padded.

A full vector fills one of the CPU's registers, with eight floats or sixteen.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from .numba_internals import call_function, cpu_features, item_pointer

LANES = 8
#: The floats that one register holds: 16 with AVX-512, which also has twice as many registers.
FULL = 16 if "+avx512f" in cpu_features() else LANES

_INT = ir.IntType(32)


class Vector(Protocol):
    """What annotations call the vector type."""

    def __add__(self, other: Any, /) -> "Vector": ...
    def __sub__(self, other: Any, /) -> "Vector": ...
    def __mul__(self, other: Any, /) -> "Vector": ...
    def __truediv__(self, other: Any, /) -> "Vector": ...
    def __radd__(self, other: Any, /) -> "Vector": ...
    def __rsub__(self, other: Any, /) -> "Vector": ...
    def __rmul__(self, other: Any, /) -> "Vector": ...
    def __rtruediv__(self, other: Any, /) -> "Vector": ...
    def __neg__(self) -> "Vector": ...


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


register_model(_VectorType)(_VectorModel)
_FLOATS = _VectorType(types.float32)
_FULL = _VectorType(types.float32, FULL)


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes)
    )


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    if given == vector:
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(empty, scalar, _INT(0))
    return _shuffle(builder, first, empty, [0] * vector.lanes)


def _call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    signature = ir.FunctionType(vector, [vector] * len(operands))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return call_function(builder, full_name, signature, operands)


def _common_vector(operands: Any) -> _VectorType | None:
    """The type of an operation on vectors of one precision and, perhaps, plain numbers."""
    vectors = {operand for operand in operands if not isinstance(operand, types.Number)}
    alike = len(vectors) == 1 and all(isinstance(vector, _VectorType) for vector in vectors)
    return cast(_VectorType, vectors.pop()) if alike else None


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(
            builder, *[_as_vector(context, builder, *p, signature.return_type) for p in pairs]
        )

    return generate


def _typed_lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    vector = _common_vector(operands)
    return (vector(*operands), _lanewise(emit)) if vector else None


def _define_operators() -> None:
    for name in ("add", "sub", "mul", "truediv"):
        generate = _lanewise(getattr(ir.IRBuilder, "f" + name.removeprefix("true")))
        for function in (getattr(operator, name), getattr(operator, "i" + name)):
            type_callable(function)(lambda _: lambda a, b: _common_vector((a, b)))
            lower_builtin(function, _VectorType, _VectorType)(generate)
            lower_builtin(function, _VectorType, types.Number)(generate)
            lower_builtin(function, types.Number, _VectorType)(generate)
    type_callable(operator.neg)(lambda _: lambda a: _common_vector((a,)))
    lower_builtin(operator.neg, _VectorType)(_lanewise(ir.IRBuilder.fneg))


_define_operators()


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    """A pointer to a vector, at an index that counts the array's items."""
    pointer = item_pointer(context, builder, signature, values, vector.lanes)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _address(context, builder, signature, values, signature.return_type)
    return builder.load(pointer, align=1)


def _load(_: Any, array: Any, index: Any) -> Any:
    return (_VectorType(array.dtype)(array, index), _emit_load) if _is_contiguous(array) else None


def _load_full(_: Any, array: Any, index: Any) -> Any:
    return (
        (_VectorType(array.dtype, FULL)(array, index), _emit_load)
        if _is_contiguous(array)
        else None
    )


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    fits = _is_contiguous(array) and isinstance(vector, _VectorType) and vector.dtype == array.dtype
    return (types.none(array, index, vector), generate) if fits else None


def _as_floats(builder: Any, value: Any, dtype: Any) -> Any:
    """Integers get a full scale of 1."""
    floats = ir.VectorType(ir.FloatType(), value.type.count)
    if isinstance(dtype, types.Integer):
        step = ir.Constant(floats, [2.0 ** (1 - dtype.bitwidth)] * floats.count)
        return builder.fmul(builder.sitofp(value, floats), step)
    return value if dtype == types.float32 else builder.fptrunc(value, floats)


def _load_halves(_: Any, array: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def half(index: Any) -> Any:
            pointer = _address(
                context, builder, signature, (values[0], index), _VectorType(array.dtype)
            )
            loaded = builder.load(pointer, align=1)
            return (
                _as_floats(builder, loaded, array.dtype) if array.dtype == types.float64 else loaded
            )

        value = half(values[1])
        if FULL > LANES:
            value = _shuffle(builder, value, half(values[2]), list(range(FULL)))
        return value if array.dtype == types.float64 else _as_floats(builder, value, array.dtype)

    return (_FULL(array, types.intp, types.intp), generate) if _is_contiguous(array) else None


def _store_halves(_: Any, array: Any, low: Any, high: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for first, index in zip(range(0, FULL, LANES), values[1:3], strict=False):
            half = _shuffle(builder, values[3], values[3], list(range(first, first + LANES)))
            pointer = _address(context, builder, signature, (values[0], index), _FLOATS)
            builder.store(half, pointer, align=1)

    fits = _is_contiguous(array) and array.dtype == _FULL.dtype
    return (types.none(array, types.intp, types.intp, _FULL), generate) if fits else None


def _read_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(item_pointer(context, builder, signature, values, 1))


def _item(_: Any, array: Any, index: Any) -> Any:
    return (array.dtype(array, index), _read_item) if _is_contiguous(array) else None


def _broadcast(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = _read_item(context, builder, signature, values)
        return _as_vector(context, builder, scalar, array.dtype, signature.return_type)

    return (_VectorType(array.dtype)(array, index), generate) if _is_contiguous(array) else None


def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        operands = [pointer, _INT(0), _INT(2), _INT(1)]  # read, to L2, data
        call_function(builder, "llvm.prefetch.p0", kind, operands)

    return types.none(types.intp), generate


def _splat(_: Any, value: Any) -> Any:
    return _FLOATS(value), _lanewise(lambda _, vector: vector)


def _splat_full(_: Any, value: Any) -> Any:
    return _FULL(value), _lanewise(lambda _, vector: vector)


def _lane_numbers(_: Any) -> Any:
    numbers = ir.Constant(ir.VectorType(ir.FloatType(), FULL), list(map(float, range(FULL))))
    return _FULL(), lambda *_: numbers


def _widen(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(signature.return_type))

    return _VectorType(types.float64, vector.lanes)(vector), generate


def _narrow(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_floats(builder, values[0], vector.dtype)

    return _VectorType(types.float32, vector.lanes)(vector), generate


def _sqrt(_: Any, vector: Any) -> Any:
    return _typed_lanewise(lambda builder, v: _call_llvm(builder, "sqrt", v), vector)


def _absolute(_: Any, vector: Any) -> Any:
    return _typed_lanewise(lambda builder, v: _call_llvm(builder, "fabs", v), vector)


def _where_greater(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return _typed_lanewise(emit, left, right, chosen, otherwise)


def _emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _minimum(_: Any, first: Any, second: Any) -> Any:
    return _typed_lanewise(_emit_minimum, first, second)


def _maximum(_: Any, first: Any, second: Any) -> Any:
    return _typed_lanewise(_emit_maximum, first, second)


def _across_lanes(emit: Callable[..., Any], vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        for distance in (d for d in (8, 4, 2, 1) if d < vector.lanes):
            partners = [lane ^ distance for lane in range(vector.lanes)]
            value = emit(builder, value, _shuffle(builder, value, value, partners))
        return builder.extract_element(value, _INT(0))

    return vector.dtype(vector), generate


def _total(_: Any, vector: Any) -> Any:
    return _across_lanes(ir.IRBuilder.fadd, vector)


def _greatest(_: Any, vector: Any) -> Any:
    return _across_lanes(_emit_maximum, vector)


def _transpose(_: Any, rows: Any) -> Any:
    # Three rounds of swaps between pairs of rows, each of which is one x86 or Arm instruction.
    rounds = (
        (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
        (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
        (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    )

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [builder.extract_value(values[0], row) for row in range(LANES)]
        count = rows.dtype.lanes
        for distance, *patterns in rounds:
            low, high = (
                [
                    half + lane % LANES + count * (lane // LANES)
                    for half in range(0, count, LANES)
                    for lane in lanes
                ]
                for lanes in patterns
            )
            vectors = [
                _shuffle(builder, vectors[i & ~distance], vectors[i | distance], lanes)
                for i in range(LANES)
                for lanes in [high if i & distance else low]
            ]
        return context.make_tuple(builder, rows, [vectors[i] for i in (0, 2, 1, 3, 4, 6, 5, 7)])

    return rows(rows), generate


def _split_exponent(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ints = ir.VectorType(_INT, vector.lanes)
        bits = builder.bitcast(values[0], ints)
        root_half = ir.Constant(ints, [0x3F3504F3] * ints.count)
        shift = ir.Constant(ints, [23] * ints.count)
        exponent = builder.ashr(builder.sub(bits, root_half), shift)
        fraction = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), values[0].type)
        parts = [fraction, builder.sitofp(exponent, values[0].type)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(vector, 2)(vector), generate


def _power_of_two(_: Any, vector: Any) -> Any:
    def emit(builder: Any, exponent: Any) -> Any:
        ints = ir.VectorType(_INT, vector.lanes)
        bias, shift = (ir.Constant(ints, [number] * ints.count) for number in (127, 23))
        biased = builder.add(builder.fptosi(exponent, ints), bias)
        return builder.bitcast(builder.shl(biased, shift), exponent.type)

    return vector(vector), _lanewise(emit)


#: Eight consecutive items of an array, in the array's type.
load: Callable[[NDArray[Any], Any], Vector] = _intrinsic(_load)
store: Callable[[NDArray[Any], Any, Vector], None] = _intrinsic(_store)
load_full: Callable[[NDArray[Any], Any], Vector] = _intrinsic(_load_full)
#: A full vector of floats, from the eight items at an index and, with 16 lanes, those at another.
load_halves: Callable[[NDArray[Any], Any, Any], Vector] = _intrinsic(_load_halves)
store_halves: Callable[[NDArray[Any], Any, Any, Vector], None] = _intrinsic(_store_halves)
#: One item of an array. Unlike `array[i]`, it spends nothing on negative indices.
item: Callable[[NDArray[Any], Any], Any] = _intrinsic(_item)
#: The same in every lane.
broadcast: Callable[[NDArray[Any], Any], Vector] = _intrinsic(_broadcast)
#: Ask for the cache line at an address ahead of its use. Any address is safe.
prefetch: Callable[[int], None] = _intrinsic(_prefetch)
#: A number in every lane, as floats.
splat: Callable[[Any], Vector] = _intrinsic(_splat)
splat_full: Callable[[Any], Vector] = _intrinsic(_splat_full)
#: 0, 1, 2 and so on, as a full vector.
lane_numbers: Callable[[], Vector] = _intrinsic(_lane_numbers)
#: Floats to doubles.
widen: Callable[[Vector], Vector] = _intrinsic(_widen)
#: Doubles to floats, or integers just loaded to floats with a full scale of 1.
narrow: Callable[[Vector], Vector] = _intrinsic(_narrow)
sqrt: Callable[[Vector], Vector] = _intrinsic(_sqrt)
absolute: Callable[[Vector], Vector] = _intrinsic(_absolute)
#: Both give their second operand where either is NaN.
minimum: Callable[[Any, Any], Vector] = _intrinsic(_minimum)
maximum: Callable[[Any, Any], Vector] = _intrinsic(_maximum)
#: `chosen if left > right else otherwise`, in each lane.
where_greater: Callable[[Any, Any, Any, Any], Vector] = _intrinsic(_where_greater)
#: The sum and the largest of the lanes.
total: Callable[[Vector], float] = _intrinsic(_total)
greatest: Callable[[Vector], float] = _intrinsic(_greatest)
#: The columns of a tuple of eight vectors. With 16 lanes, each half is turned on its own.
transpose: Callable[[tuple[Vector, ...]], tuple[Vector, ...]] = _intrinsic(_transpose)
#: A positive float as (fraction, exponent), with the fraction between sqrt(1/2) and sqrt(2).
split_exponent: Callable[[Vector], tuple[Vector, Vector]] = _intrinsic(_split_exponent)
#: 2 to a whole power from -126 to 127. The power -127 gives 0.
power_of_two: Callable[[Vector], Vector] = _intrinsic(_power_of_two)
