"""Everyday work on a field or a slice of one, for users' rules: its sum, its largest number, and copying it.

Numba's own versions allocate memory, or make code for 64-bit pointers. So `RuleCompiler` puts the plain
loops of this module in their place, which also run as WebAssembly.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import compiler, ir, ir_utils, lowering, typed_passes, untyped_passes
from numba.core import types as _types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rally_env.compiler.intrinsics import spare_like

types: Any = _types

types.boolean.bitwidth = 8  # without it, Numba cannot type a field that is an array of booleans


class BadSlice(IndexError, ValueError):
    """A slice is empty or has the wrong length. It is an IndexError, like every fault of an index."""


def total(numbers: np.ndarray) -> Any:
    result = 0
    for number in numbers.flat:
        result += number
    return result


def mean(numbers: np.ndarray) -> float:
    return total(numbers) / numbers.size


def place_of_largest(numbers: np.ndarray) -> int:
    if not numbers.size:
        raise BadSlice("an empty slice has no largest number")
    best = 0
    for place in range(1, numbers.size):
        if numbers.flat[place] > numbers.flat[best]:
            best = place
    return best


def place_of_least(numbers: np.ndarray) -> int:
    if not numbers.size:
        raise BadSlice("an empty slice has no least number")
    best = 0
    for place in range(1, numbers.size):
        if numbers.flat[place] < numbers.flat[best]:
            best = place
    return best


def largest(numbers: np.ndarray) -> Any:
    return numbers.flat[place_of_largest(numbers)]


def least(numbers: np.ndarray) -> Any:
    return numbers.flat[place_of_least(numbers)]


def count_nonzero(numbers: np.ndarray) -> int:
    count = 0
    for number in numbers.flat:
        count += number != 0
    return count


def has_any(numbers: np.ndarray) -> bool:
    return count_nonzero(numbers) > 0


def has_all(numbers: np.ndarray) -> bool:
    return count_nonzero(numbers) == numbers.size


def copy_array(target: np.ndarray, source: np.ndarray) -> None:
    """The two may overlap. A source of fewer dimensions is repeated."""
    for back in range(1, source.ndim + 1):
        if source.size != 1 and (back > target.ndim or source.shape[-back] != target.shape[-back]):
            raise BadSlice("a slice was assigned to one of another shape")
    spare = spare_like(source)
    for place in range(source.size):
        spare[place] = source.flat[place]
    for place in range(target.size):
        target.flat[place] = spare[place % source.size]


def copy_tuple(target: np.ndarray, source: tuple[Any, ...]) -> None:
    if len(source) != target.shape[-1]:
        raise BadSlice("a tuple was assigned to a slice of another length")
    place = 0
    while place < target.size:
        for number in source:
            target.flat[place] = number
            place += 1


METHODS = {
    "sum": total,
    "mean": mean,
    "max": largest,
    "min": least,
    "argmax": place_of_largest,
    "argmin": place_of_least,
    "any": has_any,
    "all": has_all,
}
LOOPS: tuple[Any, ...] = (*METHODS.values(), count_nonzero, copy_array, copy_tuple)
"""They must be registered as rules."""


def _for_arrays(loop: Callable[..., Any], usual: Callable[..., Any], takes_any_shape: bool) -> Any:
    """A function that is `loop` for one array, and `usual` for any other arguments."""

    def stand_in() -> None: ...

    def chosen(arguments: tuple[Any, ...]) -> Any:
        is_array = len(arguments) == 1 and isinstance(arguments[0], types.Array)
        if is_array and loop is total and arguments[0].dtype == types.uint64:  # the loop would add floats
            return usual
        return loop if is_array and (takes_any_shape or arguments[0].ndim == 1) else usual

    class Typing(AbstractTemplate):
        key = stand_in

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return self.context.resolve_function_type(chosen(arguments), arguments, keywords)

    @lower_builtin(stand_in, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = context.typing_context.resolve_value_type(chosen(signature.args))
        return context.get_function(function, signature)(builder, arguments)

    stand_in.__name__ = stand_in.__qualname__ = usual.__name__
    infer_global(stand_in, types.Function(Typing))
    return stand_in


_STAND_INS = {
    usual: _for_arrays(loop, usual, takes_any_shape=True)
    for name, loop in {**METHODS, "count_nonzero": count_nonzero, "amax": largest, "amin": least}.items()
    for usual in [getattr(np, name)]
} | {usual: _for_arrays(METHODS[usual.__name__], usual, False) for usual in (sum, max, min, any, all)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _UseLoops(FunctionPass):
    """Redirects calls such as `max(a)`, `np.max(a)` and `a.max()`."""

    _name = "rally_use_loops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        body = [step for block in state.func_ir.blocks.values() for step in block.find_insts(ir.Assign)]
        definitions = {step.target.name: step for step in body}
        for call in (step.value for step in body if getattr(step.value, "op", None) == "call"):
            if not (call.kws or call.vararg) and (callee := definitions.get(call.func.name)):
                _redirect(call, callee, definitions)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _redirect(call: Any, callee: Any, definitions: dict[str, Any]) -> None:
    """`callee` is the assignment of the function that is called."""
    function, arguments = _global_in(callee), list(call.args)
    if getattr(attribute := callee.value, "op", None) == "getattr":
        if _global_in(definitions.get(attribute.value.name)) is np:
            function = getattr(np, attribute.attr, None)
        elif attribute.attr in METHODS and not arguments:
            function, arguments = getattr(np, attribute.attr), [attribute.value]
    if len(arguments) == 1 and any(function is usual for usual in _STAND_INS):
        callee.value, call.args = ir.Global(function.__name__, _STAND_INS[function], callee.loc), arguments


def _global_in(assignment: Any) -> Any:
    return (
        assignment.value.value
        if assignment and isinstance(assignment.value, ir.Global | ir.FreeVar)
        else None
    )


class _Lower(lowering.Lower):
    """Assigns arrays and tuples to fields and slices."""

    def lower_inst(self, inst: Any) -> Any:
        is_store = isinstance(inst, ir.SetAttr | ir.SetItem | ir.StaticSetItem)
        if is_store and isinstance(self.typeof(inst.value.name), types.Array | types.UniTuple):
            return self._copy(inst)
        return super().lower_inst(inst)

    def _copy(self, inst: Any) -> None:
        owner, source = (self._typed(variable) for variable in (inst.target, inst.value))
        if isinstance(inst, ir.SetAttr):
            field = self.context.get_getattr(owner[0], inst.attr)
            target = owner[0].typeof(inst.attr), field(self.context, self.builder, *owner, inst.attr)
        else:
            index = inst.index if isinstance(inst, ir.SetItem) else inst.index_var
            target = self._call(operator.getitem, owner, self._typed(index))
        self._call(copy_array if isinstance(source[0], types.Array) else copy_tuple, target, source)

    def _typed(self, variable: Any) -> tuple[Any, Any]:
        return self.typeof(variable.name), self.loadvar(variable.name)

    def _call(self, function: Any, *arguments: tuple[Any, Any]) -> tuple[Any, Any]:
        """The arguments and the result are each a type and a value."""
        context, typing = self.context, self.context.typing_context
        callee = typing.resolve_value_type(function)
        signature = callee.get_call_type(typing, tuple(kind for kind, _ in arguments), {})
        pairs = zip(arguments, signature.args, strict=True)
        values = [context.cast(self.builder, value, kind, wanted) for (kind, value), wanted in pairs]
        return signature.return_type, context.get_function(callee, signature)(self.builder, values)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "rally_lowering"
    lowering_class = _Lower


class RuleCompiler(compiler.CompilerBase):
    """Numba's usual compiler, with the loops of this module."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UseLoops, untyped_passes.InlineClosureLikes)
        usual = typed_passes.NativeLowering
        passes.passes = [(_Lowering if each is usual else each, words) for each, words in passes.passes]
        passes.finalize()
        return [passes]
