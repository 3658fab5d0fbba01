"""numba's compiler, without the work that our kernels do not need. It shortens the first start."""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.ir import SetItem

_DEFAULT_FLAGS = Flags().values()


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
    """Spares each access the check for a negative index, which also keeps loops from vectors.

    So in compiled code only a lone constant counts from the end, as in `bounds[-1]`.
    """

    _name = "streamnb_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for call, signature in list(state.calltypes.items()):
            is_indexing = isinstance(call, SetItem) or getattr(call, "op", None) == "getitem"
            if is_indexing and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[call]  # it lets nothing be overwritten
                state.calltypes[call] = signature.replace(args=(array, _unsigned(index), *value))
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([*map(_unsigned, index)])
    return types.uintp if isinstance(index, types.Integer) else index


# numba's other passes serve what no kernel has, such as `with` and array expressions.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.InlineClosureLikes,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    _UnsignedIndices,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    _INTERLEAVES = False
    """Whether a loop takes several vectors at a time. That makes its code four times as long."""

    def add_ir_module(self, module: ir.Module) -> None:
        """The time to optimise a function grows faster than its length, so each is kept apart."""
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """Only make it small. The whole is optimised once it is linked."""
        module.data_layout = self.codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self.codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        """Calls to a helper can be simplified only if nothing outside can call it."""
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.loop_interleaving = True, self._INTERLEAVES
        builder = llvm.create_pass_builder(self.codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _ReductionLibrary(_Library):
    _INTERLEAVES = True  # with one running sum, each addition would wait for the last


class _HelperLibrary(_Library):
    """numba optimises each function together with all that it calls, and makes machine code of it.

    A helper at the end of a chain of five calls would go through that six times, though only the
    kernel's copy ever runs.
    """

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


class _QuickFlags(Flags):  # type: ignore[misc]
    """numba compares flags for each operation that it types, and reads them one by one for that."""

    def values(self) -> Any:
        return _DEFAULT_FLAGS | self._values


class KernelCompiler(Compiler):  # type: ignore[misc]
    _LIBRARY = _Library

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("streamnb")
        for each in _PASSES:
            pipeline.add_pass(each)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _QuickFlags(self.state.flags)
        self.state.library = self._LIBRARY(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(KernelCompiler):
    _LIBRARY = _HelperLibrary


class ReductionCompiler(KernelCompiler):
    _LIBRARY = _ReductionLibrary
