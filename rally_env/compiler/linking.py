"""A kernel and its rules are optimised and made into machine code once, as one program.

Left to itself, Numba would do both for each rule, and again for each of the rule's callers.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

from llvmlite import ir
from llvmlite.binding import Linkage
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

from rally_env.compiler.slices import RuleCompiler

Indexing = Literal["checked", "unchecked", "nonnegative"]
"""Whether a rule checks its indices, trusts them to be in bounds, or also trusts them not to be negative."""


class RuleOptions(NamedTuple):
    """What a rule's decorators ask for. They are attributes of the function, so they are pickled with it."""

    indexing: Indexing = "checked"
    inline: bool = False
    noalias: bool = False

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        return cls(**{name: value for name, value in vars(function).items() if name in cls._fields})


def is_rule(function: Callable[..., Any]) -> bool:
    return "inline" in vars(function)


def translate_rule(function: Callable[..., Any], options: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
    """A rule as LLVM's code, under Numba's `options` and for these types of argument."""
    own = RuleOptions.of(function)
    options = options | {"no_cpython_wrapper": True, "forceinline": own.inline}
    if own.indexing == "checked":
        options["boundscheck"] = True
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
    flags.no_compile, flags.noalias = True, own.noalias
    contexts = cpu_target.typing_context, cpu_target.target_context
    kind = _NonnegativeRuleLibrary if own.indexing == "nonnegative" else _RuleLibrary
    library = kind(contexts[1].codegen(), function.__qualname__)
    pipeline = RuleCompiler if own.indexing == "checked" else compiler.Compiler
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library, pipeline)


class _RuleLibrary(JITCodeLibrary):
    def finalize(self) -> None:
        """Skip linking, optimising and making machine code, which the kernel does for all its rules."""
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """This library and those of everything that it calls, directly or not, each after a caller."""
        return list(dict.fromkeys([self, *self._linking_libraries]))

    def _optimize_functions(self, module: Any) -> None:
        """Skip the passes on each function. They assume 64-bit pointers, and WebAssembly's have 32."""
        module.data_layout = self._codegen._data_layout


class _NonnegativeRuleLibrary(_RuleLibrary):
    """Takes out the test, at every index, for whether it counts from the array's end."""

    def add_ir_module(self, module: ir.Module) -> None:
        for block in (block for function in module.functions for block in function.blocks):
            for select in filter(_wraps_an_index, block.instructions):
                select.operands = ir.Constant(ir.IntType(1), 0), *select.operands[1:]
        super().add_ir_module(module)


def _wraps_an_index(instruction: ir.Instruction) -> bool:
    """Whether it is `index + size if index < 0 else index`."""
    if instruction.opname != "select":
        return False
    test, wrapped, index = instruction.operands
    is_sum = getattr(wrapped, "opname", None) == "add" and wrapped.operands[0] is index
    return is_sum and getattr(test, "op", None) == "slt" and test.operands[0] is index


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Make this kernel's copies of the rules private, so that LLVM may change their signatures.

        Internal linkage would not do: the loader keeps internal names, and would give a changed copy
        to a threaded kernel that asked for the rule by its name.
        """
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.private
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(compiler.Compiler):
    """Compiles a kernel into a `_KernelLibrary`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        if not self.state.flags.auto_parallel.enabled:  # Numba splits a threaded kernel into several
            self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
        return super().compile_extra(function)
