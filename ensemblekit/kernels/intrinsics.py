"""Operations written in portable LLVM IR. numba promises no stability here, so all of them are in this file."""

import operator
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model, type_callable

BYTE, INT32, INT64, DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()


def _address(context: Any, builder: Any, signature: Any, args: Any, span: int = 1, as_type: Any = None) -> Any:
    """The address of element `args[1]` of the contiguous array `args[0]`, from which `span` elements are used."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    if context.enable_boundscheck and span:
        for end in (index, builder.add(index, INT64(span - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    address = builder.gep(array.data, [index])
    return address if as_type is None else builder.bitcast(address, as_type.as_pointer())


class VectorType(types.Type):
    """Integers in one vector register. Two of a kind add and subtract with `+` and `-`."""

    def __init__(self, name: str, element: Any, layout: Any) -> None:
        self.element, self.layout = element, layout
        super().__init__(name)

    def build(self, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = self.layout(ir.Undefined)
        for lane, value in enumerate(args):
            vector = builder.insert_element(vector, value, INT32(lane))
        return vector

    def address(self, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        span = self.layout.count * self.element.bitwidth // signature.args[0].dtype.bitwidth
        return _address(context, builder, signature, args, span, self.layout)


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))
QUAD = VectorType("quad", types.int64, ir.VectorType(INT64, 4))
BYTES = VectorType("bytes", types.uint8, ir.VectorType(BYTE, 32))
PAIR = VectorType("pair", types.int64, ir.VectorType(INT64, 2))


@intrinsic
def quad(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return QUAD(*[types.int64] * 4), QUAD.build


@intrinsic
def pair(_: Any, a: Any, b: Any) -> Any:
    return PAIR(types.int64, types.int64), PAIR.build


def _accessors(kind: VectorType) -> tuple[Any, Any, Any]:
    """Load, store, and add to the vector that starts at an element of a flat array."""

    def load(_: Any, array: Any, at: Any) -> Any:
        return kind(array, at), lambda c, builder, s, args: builder.load(kind.address(c, builder, s, args), align=1)

    def store(_: Any, array: Any, at: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            builder.store(args[2], kind.address(context, builder, signature, args), align=1)

        return types.void(array, at, kind), generate

    def add_to(_: Any, array: Any, at: Any, addend: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            address = kind.address(context, builder, signature, args)
            builder.store(builder.add(builder.load(address, align=1), args[2]), address, align=1)

        return types.void(array, at, kind), generate

    return intrinsic(load), intrinsic(store), intrinsic(add_to)


load_quad, store_quad, add_to_quad = _accessors(QUAD)
load_pair, store_pair, add_to_pair = _accessors(PAIR)
load_bytes, store_bytes, _ = _accessors(BYTES)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, count)(None))


@intrinsic
def bytes_below(_: Any, left: Any, right: Any) -> Any:
    """1 where the left byte is the lower, and 0 elsewhere."""
    return BYTES(BYTES, BYTES), lambda c, builder, s, args: builder.zext(
        builder.icmp_unsigned("<", *args), BYTES.layout
    )


def _define_on_vectors(symbol: Any) -> None:
    @type_callable(symbol)
    def result_type(_: Any) -> Any:
        return lambda left, right: left if left == right and isinstance(left, VectorType) else None

    @lower_builtin(symbol, VectorType, VectorType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, symbol.__name__)(*args)


_define_on_vectors(operator.add)
_define_on_vectors(operator.sub)


@intrinsic
def store_reordered(_: Any, array: Any, at: Any, source: Any, order: Any) -> Any:
    """Store eight 32-bit numbers from the front of `source`, in the order that the eight bytes of `order` give."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        eight, kinds = ir.VectorType(INT32, 8), signature.args
        front = _address(context, builder, types.void(kinds[2], types.int64), [args[2], INT64(0)], 8, eight)
        values, order = (
            builder.load(front, align=4),
            builder.zext(builder.bitcast(args[3], ir.VectorType(BYTE, 8)), eight),
        )
        result = eight(ir.Undefined)
        for lane in map(INT32, range(8)):  # LLVM makes one permutation of this where the processor has it
            result = builder.insert_element(
                result, builder.extract_element(values, builder.extract_element(order, lane)), lane
            )
        builder.store(result, _address(context, builder, signature, args, 8, eight), align=4)

    return types.void(array, at, source, types.int64), generate


class ReferenceType(types.Type):
    """A pointer to a named tuple, whose fields read like the tuple's own.

    numba passes a tuple of arrays as hundreds of separate arguments, which is slow both to call and to compile.
    """

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference({target})")


register_model(ReferenceType)(lambda manager, kind: models.PrimitiveModel(manager, kind, BYTE.as_pointer()))


@intrinsic
def reference_to(_: Any, values: Any) -> Any:
    """Valid until the calling function returns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(cgutils.alloca_once_value(builder, args[0]), BYTE.as_pointer())
        # Reads of the fields count as unchanging. This empty instruction keeps them after the store.
        return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0,~{memory}", [pointer], True)

    return ReferenceType(values)(values), generate


def _field_type(reference: Any, name: str) -> Any:
    kind = reference.target[reference.target.fields.index(name)]
    return ReferenceType(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@infer_getattr
class ReferenceFields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: Any, name: str) -> Any:
        return _field_type(reference, name) if name in reference.target.fields else None


@lower_getattr_generic(ReferenceType)
def _read_field(context: Any, builder: Any, reference: Any, pointer: Any, name: str) -> Any:
    whole = builder.bitcast(pointer, context.get_value_type(reference.target).as_pointer())
    address = cgutils.gep_inbounds(builder, whole, 0, reference.target.fields.index(name))
    if isinstance(_field_type(reference, name), ReferenceType):
        return builder.bitcast(address, pointer.type)
    return _load_unchanging(builder, address)


def _load_unchanging(builder: Any, address: Any) -> Any:
    """Load part by part, since LLVM drops the mark when it splits a larger load."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        value = builder.load(address)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    # One small function for each type of array, rather than its dozens of instructions at every use.
    loader = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [address.type]), f"load {kind}")
    if loader.is_declaration:
        loader.linkage, inner, value = "linkonce_odr", ir.IRBuilder(loader.append_basic_block()), kind(ir.Undefined)
        loader.attributes.add("alwaysinline")
        for index in range(len(kind.elements)):
            part = _load_unchanging(inner, cgutils.gep_inbounds(inner, loader.args[0], 0, index))
            value = inner.insert_value(value, part, index)
        inner.ret(value)
    return builder.call(loader, [address])


@intrinsic
def take_flags(_: Any, flags: Any, at: Any) -> Any:
    """Clear the 64 bytes from `at`, and return a bit for each that was set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(BYTE, 64)
        address = _address(context, builder, signature, args, 64, block)
        were_set = builder.icmp_unsigned("!=", builder.load(address, align=1), block(None))
        builder.store(block(None), address, align=1)
        return builder.bitcast(were_set, INT64)

    return types.int64(flags, at), generate


@intrinsic
def bytes_equal_to(_: Any, array: Any, at: Any, value: Any) -> Any:
    """A bit for each of the 64 bytes from `at` that equals `value`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(BYTE, 64)
        repeated = _repeated(builder, args[2], 64)
        found = builder.load(_address(context, builder, signature, args, 64, block), align=1)
        return builder.bitcast(builder.icmp_unsigned("==", found, repeated), INT64)

    return types.int64(array, at, types.int8), generate


@intrinsic
def holds_bytes(_: Any, array: Any) -> Any:
    """Known to the compiler, which `itemsize` is not."""
    return types.boolean(array), lambda *_: ir.IntType(1)(array.dtype.bitwidth == 8)


@intrinsic
def look_up_bytes(_: Any, table: Any, numbers: Any, at: Any) -> Any:
    """Replace each of the 32 bytes from `at` by that entry of a table of 32 bytes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        block, kinds = ir.VectorType(BYTE, 32), signature.args
        source = _address(context, builder, types.void(kinds[0], types.int64), [args[0], INT64(0)], 32, block)
        target = _address(context, builder, types.void(*kinds[1:]), args[1:], 32, block)
        entries, result = builder.load(source, align=1), block(ir.Undefined)
        chosen = builder.and_(builder.load(target, align=1), block([31] * 32))
        for lane in map(INT32, range(32)):  # LLVM makes a byte shuffle of this where the processor has one
            entry = builder.extract_element(entries, builder.extract_element(chosen, lane))
            result = builder.insert_element(result, entry, lane)
        builder.store(result, target, align=1)

    return types.void(table, numbers, at), generate


@intrinsic
def count_reached(_: Any, keys: Any, at: Any, value: Any) -> Any:
    """How many of the eight floats from `at` come before the first that is above `value` or NaN, if any is."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(args[2].type, 8)
        repeated = _repeated(builder, args[2], 8)
        found = builder.load(_address(context, builder, signature, args, 8, block), align=1)
        stops = builder.bitcast(builder.fcmp_unordered(">", found, repeated), ir.IntType(8))
        return builder.cttz(builder.or_(builder.zext(stops, INT64), INT64(256)), ir.IntType(1)(1))

    return types.int64(keys, at, keys.dtype), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(args[0])


@intrinsic
def bits_as_float(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda c, builder, s, args: builder.bitcast(args[0], DOUBLE)


@intrinsic
def float_as_bits(_: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda c, builder, s, args: builder.bitcast(args[0], INT64)


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, kept free of a branch that the processor would mispredict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = types.unliteral(if_true)
    return kind(types.boolean, kind, kind), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), INT32, INT32, INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [BYTE.as_pointer()], shape)
        builder.call(function, [_address(context, builder, signature, args, 0, BYTE), INT32(0), INT32(3), INT32(1)])

    return types.void(array, at), generate


@intrinsic
def atomic_load(_: Any, array: Any, at: Any) -> Any:
    return types.int64(array, at), lambda c, b, s, args: b.load_atomic(_address(c, b, s, args), "acquire", 8)


@intrinsic
def atomic_swap_if(_: Any, array: Any, at: Any, expected: Any, new: Any) -> Any:
    """Write `new` only if the element is `expected`, and tell whether it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_address(context, builder, signature, args), args[2], args[3], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, at, types.int64, types.int64), generate


@intrinsic
def atomic_add(_: Any, array: Any, at: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", _address(context, builder, signature, args), args[2], "acq_rel")

    return types.int64(array, at, types.int64), generate


@intrinsic
def call_address(_: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at `address` with a tuple of integers, references and arrays, the arrays as pointers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, args[1]), strict=True)
        ]
        shape = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], shape.as_pointer()), values)

    return types.void(types.int64, arguments), generate


yield_processor = types.ExternalFunction("SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32())
