"""Translates one entry point: the functions and variables that it reaches, and a wrapper that calls it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from ... import limits
from ...errors import CompileError
from ...ir import Const, Function, Module, Type, Value, Variable, ops
from ...ir.types import CONSTANT, GENERIC, GLOBAL, round_up
from .arithmetic import narrow
from .call import Call
from .context import Context
from .copies import copy_bytes
from .errors import at_line, unsupported
from .external import ExternalFunctions
from .function import FunctionTranslator
from .instructions import Scope
from .intrinsics import find_intrinsic
from .source import Source
from .syntax import Definition, Instruction, Parameter
from .types import LlvmType

_Known = tuple[Value | None, ...]
"""For each scalar of a call's arguments, the value if it is the same at every call site."""


def translate(source: Source, name: str, is_kernel: bool) -> Module:
    definition = source.definition(name)
    assert definition is not None
    try:
        return _ProgramTranslator(source, definition, is_kernel).translate()
    except (CompileError, RecursionError) as error:
        raise at_line(definition.line, error) from None


class _ProgramTranslator(Context):
    def __init__(self, source: Source, definition: Definition, is_kernel: bool) -> None:
        super().__init__(source, definition)
        self._definition = definition
        self._is_kernel = is_kernel
        self._externals = ExternalFunctions(is_kernel)
        self._specializations: dict[tuple[str, _Known], Function] = {}
        self._callers: dict[str, None] = {}
        self._locations = count()

    def translate(self) -> Module:
        b, definition = self.emitter, self._definition
        module = Module("compute", Function(definition.name), workgroup_size=definition.workgroup_size)
        b.move_to_end(module.entry.body.first)
        args = [value for parameter in definition.parameters for value in self._entry_value(parameter)]
        known = tuple(arg if isinstance(arg, Variable) else None for arg in args)
        for location, result in enumerate(self._call_specialized(definition, args, known)):
            b.add(ops.OUTPUT, (result,), index=location)
        variables = (*self.variables, *self._externals.variables.values())
        module.variables = [variable for variable in variables if variable.uses]
        module.callees = self.callees
        module.warnings = self._externals.warnings
        return module

    def call(self, instruction: Instruction, args: list[list[Value]]) -> list[Value]:
        name = self.source.resolve(instruction.keyword)
        definition = self.source.definition(name)
        if definition is None:
            return self._call_undefined(name, Call(self, instruction, args))
        if [operand.type.held_as for operand in instruction.operands] != [
            parameter.type.held_as for parameter in definition.parameters
        ]:
            raise CompileError(f"the arguments do not fit the parameters of @{name}")
        scalars = [value for arg in args for value in arg]
        if definition.has_variables:  # unoptimised: its arguments go straight to memory, so nothing would fold
            return self._call_specialized(definition, scalars, (None,) * len(scalars))
        if definition.is_one_block:
            return self._inline(definition, args)
        return self._call_specialized(
            definition, scalars, tuple(arg if _may_fold_branch(arg) else None for arg in scalars)
        )

    def _call_undefined(self, name: str, call: Call) -> list[Value]:
        if intrinsic := find_intrinsic(name):
            return list(intrinsic(call))
        if name.startswith("llvm."):
            raise unsupported(f"the intrinsic @{name}")
        if self.source.variable(name):
            raise CompileError(f"@{name} is a variable, not a function")
        return self._externals.call(name, call)

    def _entry_value(self, parameter: Parameter) -> list[Value]:
        b, type, is_kernel = self.emitter, parameter.type, self._is_kernel
        if is_kernel and parameter.by_reference is not None:
            block = self.launch.arguments(self._place_argument(parameter.by_reference), parameter.by_reference.size)
            return [b.convert(ops.SPACECAST, block, type.lane.type)]
        has_pointer = any(held.kind == "pointer" for held in type.held_as)
        start = self._place_argument(type) if is_kernel or parameter.is_uniform or has_pointer else None
        values = []
        for offset, scalar in type.parts:
            held: Type = GLOBAL if scalar.type is GENERIC else scalar.type  # nothing else exists before the launch
            if start is None:
                value = b.emit(ops.INPUT, type=held, location=next(self._locations))
            else:
                value = b.emit(ops.ARGUMENT, type=held, offset=start + offset)
            if scalar.bits < held.bits:
                value = narrow(b, value, scalar)
            values.append(b.convert(ops.SPACECAST, value, scalar.type))
        return values

    def _place_argument(self, type: LlvmType) -> int:
        start = round_up(self.argument_size, type.alignment)
        self.argument_size = start + type.size
        return start

    @contextmanager
    def _inside(self, definition: Definition) -> Iterator[None]:
        if definition.name in self._callers:
            raise unsupported(f"recursion, through @{definition.name},")
        limits.enforce(len(self._callers), limits.MAX_NESTING, "levels of calls")
        self._callers[definition.name] = None
        yield
        del self._callers[definition.name]

    def _inline(self, definition: Definition, args: list[list[Value]]) -> list[Value]:
        """Inlines a function of one block. Most of a device library is such wrappers, which cost more to call."""
        scope = Scope(self, [])
        scope.values.update(zip([parameter.name for parameter in definition.parameters], args, strict=True))
        *body, terminator = next(iter(definition.blocks.values())).instructions
        with self._inside(definition):
            for instruction in body:
                scope.run(instruction)
        try:
            return scope.operand(terminator.operands[0])
        except CompileError as error:
            raise at_line(terminator.line, error) from None

    def _call_specialized(self, definition: Definition, args: list[Value], known: _Known) -> list[Value]:
        """Calls a copy of the function that is specialised for the known arguments."""
        key = definition.name, known
        if key not in self._specializations:
            caller = self.emitter.block
            with self._inside(definition):
                self._specializations[key] = self._specialize(definition, known)
            self.emitter.move_to_end(caller)
        function = self._specializations[key]
        passed = [arg for arg, value in zip(args, known, strict=True) if value is None]
        results = self.emitter.add(ops.CALL, passed, function.result_types, function=function.name).results
        ending = function.body.first.jump
        if ending is None:
            return results
        return [value if value.is_literal else result for value, result in zip(ending.args, results, strict=True)]

    def _specialize(self, definition: Definition, known: _Known) -> Function:
        types = [type for parameter in definition.parameters for type in parameter.type.held_as]
        passed = [type for type, value in zip(types, known, strict=True) if value is None]
        function = Function(definition.name, passed, definition.result.held_as)
        params = iter(function.params)
        scalars = (value or next(params) for value in known)
        translator = FunctionTranslator(self, definition, function)
        for parameter in definition.parameters:
            values = [next(scalars) for _ in parameter.type.held_as]
            if (type := parameter.by_value) is not None:
                copy = translator.allocate(parameter.name, type, parameter.type)
                copy_bytes(self.memory, copy, values[0], type.size, type.alignment)
                values = [copy]
            translator.values[parameter.name] = values
        translator.translate()
        self.add_callee(function)
        return function


def _may_fold_branch(arg: Value) -> bool:
    """Returns whether an argument could fold a branch in the callee, which makes specialising for it worthwhile."""
    return (isinstance(arg, Const) and arg.type.kind != "float") or (isinstance(arg, Variable) and arg.type is CONSTANT)
