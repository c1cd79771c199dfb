"""Rules as a WebAssembly module: the same LLVM code as in the kernels, for another target."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from rally_env.compiler.fingerprint import fingerprint
from rally_env.compiler.jit import compiling, translated, types
from rally_env.support.errors import RallyError
from rally_env.support.extras import require_extra

TRIPLE = "wasm32-unknown-unknown"
FEATURES = "+simd128,+bulk-memory,+sign-ext,+nontrapping-fptoint,+mutable-globals"
_ANGLES = "sin cos tan asin acos atan atan2 sinh cosh tanh"
_OTHERS = "exp exp2 expm1 log log2 log10 log1p pow sqrt hypot fmod"
IMPORTS = tuple(name + width for name in f"{_ANGLES} {_OTHERS}".split() for width in ("", "f"))
"""The functions of C's math library that the host may be asked for, under `env`."""

Export = tuple[Callable[..., Any], *tuple[Any, ...]]
"""A rule, and an example of each argument; for a record, its dtype.

A record is passed as its address, an array as its address and length, and a tuple as its members.
"""

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_FOR_THE_HOST = re.compile(
    r'^target (triple|datalayout) .*|"(target-cpu|target-features|tune-cpu)"="[^"]*"', re.M
)


def build(exports: Mapping[str, Export], checks_all: bool = False) -> bytes:
    """A module that exports these functions, its `memory`, and `__heap_base`, where free memory begins.

    With `checks_all`, any index that is out of bounds traps. The host must then set the exported
    `__stack_pointer` back to what it was.
    """
    require_extra("js", "ziglang")
    for name, (function, *_) in exports.items() if checks_all else ():
        for obstacle in fingerprint(function).obstacles:
            raise RallyError(f"{name} cannot be exported safely, since it uses {obstacle}: make that a @rule")
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TRIPLE).create_target_machine("mvp", FEATURES, codemodel="default")
    with compiling(checks_all):
        program = _linked(exports, str(machine.target_data))
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=2))
        passes.getModulePassManager().run(program, passes)
        return _executable(machine.emit_object(program), [*exports, *["__stack_pointer"] * checks_all])


def _linked(exports: Mapping[str, Export], data_layout: str) -> Any:
    wrappers, libraries = ir.Module(), dict[Any, None]()
    for name, (function, *examples) in exports.items():
        compiled = translated(function, tuple(map(_type_of, examples)))
        libraries |= dict.fromkeys(compiled.library.with_callees())
        _add_export_wrapper(wrappers, name, compiled)
    header = f'target triple = "{TRIPLE}"\ntarget datalayout = "{data_layout}"\n'
    sources = [
        cgutils.normalize_ir_text(str(wrappers)),
        *(each._get_module_for_linking() for each in libraries),
    ]
    program, *parts = (binding.parse_assembly(header + _FOR_THE_HOST.sub("", str(each))) for each in sources)
    for part in parts:
        program.link_in(part)
    for symbol in (*program.functions, *program.global_variables):
        if not (symbol.is_declaration or symbol.name in exports or symbol.name.startswith("llvm.")):
            symbol.linkage = binding.Linkage.internal
    return program


def _type_of(example: Any) -> Any:
    return numba.from_dtype(example) if isinstance(example, np.dtype) else numba.typeof(example)


def _add_export_wrapper(module: ir.Module, name: str, compiled: Any) -> None:
    """A function that the host can call, in place of one with Numba's calling convention."""
    context, signature = cpu_target.target_context, compiled.signature
    parameters = [each for kind in signature.args for each in _wasm_types(kind)]
    (result,) = _wasm_types(signature.return_type)
    wrapper = ir.Function(module, ir.FunctionType(result, parameters), name)
    builder, given = ir.IRBuilder(wrapper.append_basic_block()), iter(wrapper.args)
    status, value = context.call_conv.call_function(
        builder,
        context.declare_function(module, compiled.fndesc),
        signature.return_type,
        signature.args,
        [_argument(builder, kind, given) for kind in signature.args],
    )
    with builder.if_then(status.is_error):
        builder.call(module.declare_intrinsic("llvm.trap", fnty=ir.FunctionType(ir.VoidType(), [])), [])
    if signature.return_type == types.none:
        builder.ret_void()
    else:
        builder.ret(context.cast(builder, value, signature.return_type, _passed_as(signature.return_type)))


def _passed_as(number: Any) -> Any:
    """Whole numbers are i32s, which JavaScript takes as plain numbers. Only random keys need 64 bits."""
    return number if number == types.uint64 else types.float64 if number in types.real_domain else types.int32


def _wasm_types(kind: Any) -> list[ir.Type]:
    if isinstance(kind, types.BaseTuple):
        return [each for member in kind for each in _wasm_types(member)]
    if isinstance(kind, types.Record | types.Array):
        return [_I32] * (1 + isinstance(kind, types.Array))
    return [
        ir.VoidType() if kind == types.none else cpu_target.target_context.get_value_type(_passed_as(kind))
    ]


def _argument(builder: Any, kind: Any, given: Iterator[Any]) -> Any:
    context = cpu_target.target_context
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_argument(builder, member, given) for member in kind])
    if isinstance(kind, types.Record):
        return builder.inttoptr(next(given), context.get_value_type(kind))
    if not isinstance(kind, types.Array):
        return context.cast(builder, next(given), _passed_as(kind), kind)
    array, size = (
        context.make_array(kind)(context, builder),
        _I64(numba.np.numpy_support.as_dtype(kind.dtype).itemsize),
    )
    data, length = builder.inttoptr(next(given), array.data.type), builder.zext(next(given), _I64)
    context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


def _executable(program: bytes, names: list[str]) -> bytes:
    """Link an object file into a module, with the linker that comes with Zig."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.o").write_bytes(program)
        Path(folder, "imports").write_text("\n".join(IMPORTS))
        options = ["--no-entry", "--strip-all", "--stack-first", "--allow-undefined-file=imports"]
        options += [f"--export={name}" for name in (*names, "__heap_base")]
        command = [sys.executable, "-m", "ziglang", "wasm-ld", *options, "rules.o", "-o", "rules.wasm"]
        linker = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if linker.returncode:
            raise RallyError(f"the WebAssembly linker failed: {linker.stderr.strip()}")
        return Path(folder, "rules.wasm").read_bytes()
