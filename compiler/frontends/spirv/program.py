"""Makes a module of each entry point: the functions that it reaches, inside a wrapper that handles its interface."""

from functools import partial
from graphlib import CycleError, TopologicalSorter

from ... import limits
from ...errors import CompileError, UnsupportedError
from ...ir import Function, Module, ops
from ..entry import EntryPoint
from .binary import OPERAND_ERRORS, locate, malformed
from .declarations import Declarations, Entry
from .function import declare_function, translate_function
from .scope import CheckingBuilder
from .usage import find_tables
from .variables import Variables

_STAGES = {"Vertex": "vertex", "Fragment": "fragment", "GLCompute": "compute"}
_OTHER_STAGES = {
    "TessellationControl": "tess_control",
    "TessellationEvaluation": "tess_evaluation",
    "Geometry": "geometry",
    "TaskNV": "task",
    "TaskEXT": "task",
    "MeshNV": "mesh",
    "MeshEXT": "mesh",
    "RayGenerationKHR": "ray_generation",
    "IntersectionKHR": "intersection",
    "AnyHitKHR": "any_hit",
    "ClosestHitKHR": "closest_hit",
    "MissKHR": "miss",
    "CallableKHR": "callable",
}
_LOCAL_SIZE, _LOCAL_SIZE_ID = 17, 38


def read_spirv(data: bytes) -> list[EntryPoint]:
    """The programs of a SPIR-V binary. Raises CompileError if it is malformed outside its functions."""
    declarations = Declarations(data)
    if not declarations.entries:
        raise CompileError(f"word {len(data) // 4}: the file ends without having named an entry point")
    for entry in declarations.entries:
        if entry.function not in declarations.functions:
            raise malformed(entry.instruction, f"the function %{entry.function} is missing; is the file truncated?")
    return [
        EntryPoint(entry.name, _stage_of(entry), partial(_translate, declarations, entry))
        for entry in declarations.entries
    ]


def _stage_of(entry: Entry) -> str:
    return _STAGES.get(entry.model) or _OTHER_STAGES.get(entry.model) or entry.model.lower()


def _translate(declarations: Declarations, entry: Entry) -> Module:
    if entry.model in _OTHER_STAGES:
        raise UnsupportedError(f"the built-in compiler has no {entry.model} stage: the radv toolchain takes it")
    try:
        if entry.model not in _STAGES:
            raise UnsupportedError(f"the execution model {entry.model} is not supported")
        return _Program(declarations, entry).translate()
    except OPERAND_ERRORS as error:
        raise locate(error, entry.instruction) from None


def _workgroup_size(declarations: Declarations, entry: Entry) -> tuple[int, int, int]:
    scope, modes = declarations.scope, declarations.modes
    if declarations.workgroup_size is not None:
        x, y, z = scope.constants(declarations.workgroup_size)
    elif (entry.function, _LOCAL_SIZE_ID) in modes:
        x, y, z = map(scope.constant, modes[entry.function, _LOCAL_SIZE_ID].operands[2:])
    elif (entry.function, _LOCAL_SIZE) in modes:
        x, y, z = modes[entry.function, _LOCAL_SIZE].operands[2:]
    else:
        raise CompileError("the compute shader has no workgroup size")
    if not x * y * z:
        raise CompileError("the workgroup has no lanes")
    limits.enforce(x * y * z, limits.MAX_WORKGROUP_LANES, "lanes in a workgroup")
    return x, y, z


class _Program:
    def __init__(self, declarations: Declarations, entry: Entry) -> None:
        self._declarations = declarations
        self._main = entry.function
        stage = _STAGES[entry.model]
        size = _workgroup_size(declarations, entry) if stage == "compute" else None
        self._module = Module(stage, Function(entry.name), workgroup_size=size)
        self._variables = Variables(declarations, stage, size, find_tables(declarations))
        self._functions: dict[int, Function] = {}
        self._pending: list[int] = []
        self._calls: dict[int, list[int]] = {}

    def translate(self) -> Module:
        module, variables = self._module, self._variables
        main = self._function(self._main)
        if main.params or main.result_types:
            raise CompileError("an entry point cannot have parameters or a result")
        builder = CheckingBuilder(module.entry.body.first)
        while self._pending:
            id = self._pending.pop()
            instructions = self._declarations.functions[id]
            translate_function(self._functions[id], instructions, builder, variables, partial(self._callee, id))
        try:
            callees_first = [self._functions[id] for id in TopologicalSorter(self._calls).static_order()]
        except CycleError as error:
            raise UnsupportedError(f"recursion, through {self._functions[error.args[1][0]].name}") from None
        module.callees = {function.name: function for function in callees_first}

        builder.move_to_end(module.entry.body.first)
        variables.copy_inputs(builder)
        builder.add(ops.CALL, function=main.name)
        variables.emit_outputs(builder)
        variables.mark_read_only(builder.writes_buffers)
        module.variables = variables.used()
        return module

    def _callee(self, caller: int, id: int) -> Function:
        self._calls[caller].append(id)
        return self._function(id)

    def _function(self, id: int) -> Function:
        declarations = self._declarations
        if id not in self._functions:
            if id not in declarations.functions:
                raise CompileError(f"the function %{id} is missing; is the file truncated?")
            name = declarations.names.get(id, "").partition("(")[0] or "function"
            self._functions[id] = declare_function(f"{name}.{id}", declarations.functions[id], declarations.scope)
            self._calls[id] = []
            self._pending.append(id)
        return self._functions[id]
