"""Named tuples that compiled code passes as one pointer.

numba passes a tuple as all its parts, and an array as seven words or more. A call with the
decision's tables would copy kilobytes, and the code for that would take most of a first start.
"""

import zlib
from itertools import accumulate
from typing import Any, TypeVar

from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.datamodel.models import OpaqueModel
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, register_model, typeof_impl, unbox

T = TypeVar("T", bound=type[tuple[Any, ...]])

_WORD = ir.IntType(64)
# numba's struct for an array has a word at each of these places. Its shape and strides follow.
_SIZE, _ITEM_SIZE, _DATA, _AXES = range(2, 6)


def by_reference(kind: T) -> T:
    """Compiled code can read such a tuple's fields by name. It cannot make one, or return a field.

    The fields may be arrays, numbers and further such tuples.
    """

    typeof_impl.register(kind, _type_of)
    return kind


def _type_of(value: Any, context: object) -> "Reference":
    fields = {name: typeof(field) for name, field in value._asdict().items()}
    return Reference(type(value).__name__, fields)


class Reference(types.Type):  # type: ignore[misc]
    """It points to the fields, which lie one after another on the stack of the kernel's call."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        *starts, self.words = accumulate(map(_words, fields.values()), initial=0)
        self.starts = dict(zip(fields, starts, strict=True))
        super().__init__(f"{name}_{zlib.crc32(str(fields).encode()):x}")


def _words(kind: Any) -> int:
    if isinstance(kind, types.Array):
        return int(_AXES + 2 * kind.ndim)
    return int(kind.words) if isinstance(kind, Reference) else 1


register_model(Reference)(OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.fields.get(name)


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox(kind: Reference, value: Any, call: Any) -> Any:
    room = cgutils.alloca_once(call.builder, _WORD, size=kind.words)
    start = call.builder.bitcast(room, cgutils.voidptr_t)
    _write(kind, value, start, call)
    return NativeValue(start, is_error=call.pyapi.c_api_error())


def _write(kind: Any, value: Any, place: Any, call: Any) -> None:
    builder = call.builder
    if isinstance(kind, Reference):
        for number, (name, own) in enumerate(kind.fields.items()):
            field = call.pyapi.tuple_getitem(value, number)
            _write(own, field, _after(builder, place, kind.starts[name]), call)
    elif isinstance(kind, types.Array):
        signature = ir.FunctionType(cgutils.int32_t, [value.type, place.type])
        describe = cgutils.get_or_insert_function(builder.module, signature, "numba_adapt_ndarray")
        builder.call(describe, [value, place])
    else:
        number = call.unbox(kind, value).value
        builder.store(number, builder.bitcast(place, number.type.as_pointer()))


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: Reference, start: Any, name: str) -> Any:
    own, first = kind.fields[name], kind.starts[name]
    if isinstance(own, Reference):
        return _after(builder, start, first)
    native = context.get_value_type(own)
    if not isinstance(own, types.Array):
        return _load(builder, start, first, native)
    item_size = context.get_abi_sizeof(context.get_data_type(own.dtype))
    array = builder.insert_value(native(None), _WORD(item_size), _ITEM_SIZE)
    for part in _SIZE, _DATA:
        value = _load(builder, start, first + part, native.elements[part])
        array = builder.insert_value(array, value, part)
    for k in range(2 * own.ndim):
        value = _load(builder, start, first + _AXES + k, _WORD)
        array = builder.insert_value(array, value, [_AXES + k // own.ndim, k % own.ndim])
    return array


def _after(builder: Any, start: Any, words: int) -> Any:
    return builder.gep(start, [_WORD(8 * words)], inbounds=True)


def _load(builder: Any, start: Any, words: int, native: Any) -> Any:
    """Marked as unchanging, or the compiler would load it again after each write to an array."""
    value = builder.load(builder.bitcast(_after(builder, start, words), native.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
