"""numba's compiler, with two changes that shorten the first start and leave the same code."""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags

_DEFAULT_FLAGS = Flags().values()


class KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _QuickFlags(self.state.flags)
        return super().compile_extra(function)


class _QuickFlags(Flags):  # type: ignore[misc]
    """numba compares flags for each operation that it types, and reads them one by one for that."""

    def values(self) -> Any:
        return _DEFAULT_FLAGS | self._values


class HelperCompiler(KernelCompiler):
    """numba optimises each function together with all that it calls, and makes machine code of it.

    A helper at the end of a chain of five calls would go through that six times, though only the
    kernel's copy ever runs.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _ForLinking(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _ForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """Only make it small, since each caller gets a copy."""
        module.data_layout = self.codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self.codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        """The kernel that links it in does that."""

    def _finalize_final_module(self) -> None:
        """Keep a copy for the callers. Of the original, numba needs only the global variables."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "internal"
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self.codegen._pass_builder())
        super()._finalize_final_module()
