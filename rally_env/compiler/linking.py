"""A kernel and its rules are optimised and made into machine code once, as one program.

Left to itself, Numba would do both for each rule, and again for each of the rule's callers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.binding import Linkage
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target


def translate_rule(function: Callable[..., Any], options: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
    """A rule as LLVM's code, for these types of argument."""
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
    flags.no_compile, flags.noalias = True, getattr(function, "noalias", False)
    contexts = cpu_target.typing_context, cpu_target.target_context
    kind = _GameRuleLibrary if function.__module__.startswith("rally_env.games.") else _RuleLibrary
    library = kind(contexts[1].codegen(), function.__qualname__)
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library=library)


class _RuleLibrary(JITCodeLibrary):
    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Itself and all that it calls, near and far, each after a caller."""
        return list(dict.fromkeys([self, *self._linking_libraries]))

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _GameRuleLibrary(_RuleLibrary):
    """The built-in games never index from an array's end, so the test for that is taken out."""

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
        """Nothing else calls this kernel's copies of the rules, so LLVM may reshape them freely.

        They are private, not internal: the loader keeps internal names, and would give a reshaped copy
        to a threaded kernel that asked for the rule by its name.
        """
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.private
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        if not self.state.flags.auto_parallel.enabled:  # such a kernel is several programs
            self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
        return super().compile_extra(function)
