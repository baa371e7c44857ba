"""Translates one function, block by block, as the structuriser asks for them."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from ... import limits
from ...errors import CompileError, UnsupportedError
from ...ir import TRUE, Function, Value, ops, undef
from ...ir.interface import FAST, PRECISE
from ..structurize import Node, structurize
from . import alu, atomics, composites, glsl, images, lanes, memory
from .binary import OPERAND_ERRORS, Instruction, Words, locate, malformed, name_of, not_supported
from .blocks import KILLS, Graph, SpirvBlock
from .function_scope import Effect, FunctionScope
from .scope import CheckingBuilder, Handler, Scalars, Scope, check_fit
from .types import SpirvType
from .usage import find_picked_components
from .variables import Pointer, Variables, pointee_of, private_variable

_HANDLERS: dict[str, Handler[FunctionScope]] = {
    **alu.HANDLERS,
    **composites.HANDLERS,
    **memory.HANDLERS,
    **images.HANDLERS,
    **atomics.HANDLERS,
    **lanes.HANDLERS,
}
_EFFECTS: dict[str, Effect] = {**memory.EFFECTS, **images.EFFECTS, **atomics.EFFECTS, **lanes.EFFECTS}
_EFFECTS["AssumeTrueKHR"] = lambda *_: None


def _parameters(instructions: list[Instruction]) -> list[Instruction]:
    return list(takewhile(lambda instruction: instruction.name == "FunctionParameter", instructions[1:]))


def declare_function(name: str, instructions: list[Instruction], scope: Scope) -> Function:
    """The function without its body. It takes and returns scalars."""
    signature, width = [], 0
    for instruction in (instructions[0], *_parameters(instructions)):
        try:
            type, _ = instruction.operands[:2]
            signature.append(scope.type(type).scalars)
            width += len(signature[-1])
            limits.enforce(width, limits.MAX_SCALARS, "scalars in a function's parameters")
        except OPERAND_ERRORS as error:
            raise locate(error, instruction) from None
    return Function(name, [scalar for parameter in signature[1:] for scalar in parameter], signature[0])


def translate_function(
    function: Function,
    instructions: list[Instruction],
    builder: CheckingBuilder,
    variables: Variables,
    callee: Callable[[int], Function],
) -> None:
    """Writes the body of a declared function."""
    parameters = _parameters(instructions)
    body = instructions[1 + len(parameters) :]
    try:
        if not body:
            raise UnsupportedError("functions without a body, for linking, are not supported")
        graph = Graph(Scope(builder, variables.declarations.scope), body, parameters)
        builder.move_to_end(function.body.first)
        translator = _Translator(FunctionScope(builder, function, graph, variables), body, callee)
        translator.define_all(parameters, function.params)
        structurize(function, builder, graph.entry, translator, repair=graph.has_kill)
    except CompileError as error:
        raise locate(error, instructions[0]) from None


class _Translator:
    def __init__(self, scope: FunctionScope, body: list[Instruction], callee: Callable[[int], Function]) -> None:
        self._scope = scope
        self._function = scope.function
        self._declarations = scope.variables.declarations
        self._callee = callee
        self._picked = find_picked_components(body)
        self._phi_sources: dict[int, dict[int, int]] = {}

    def emit_node(self, node: Node, phis: list[Value]) -> Sequence[Value]:
        scope = self._scope
        block: SpirvBlock = node.key
        scope.enter(node)
        self.define_all(block.phis, phis)
        try:
            for instruction in block.body:
                name, operands, _ = instruction
                if name in _OWN:
                    _OWN[name](self, scope.type(operands[0]), operands[1], operands[2:])
                elif name in _HANDLERS:
                    self._compute(_HANDLERS[name], scope.type(operands[0]), operands[1], operands[2:])
                elif name in _EFFECTS:
                    _EFFECTS[name](scope, operands)
                elif name in memory.POINTERS:
                    scope.define_pointer(
                        operands[1], scope.type(operands[0]), memory.POINTERS[name](scope, operands[2:])
                    )
                else:
                    raise not_supported(name, "instruction")
            instruction = block.terminator
            return self._exit_operands(instruction)
        except OPERAND_ERRORS as error:
            raise locate(error, instruction) from None

    def phi_inputs(self, source: Node, target: Node) -> Sequence[Value]:
        scope = self._scope
        block: SpirvBlock = source.key
        if block.terminator.name in KILLS:
            return [undef(type) for type in target.phi_types]
        inputs = []
        for phi in target.key.phis:
            if phi.offset not in self._phi_sources:
                self._phi_sources[phi.offset] = dict(zip(phi.operands[3::2], phi.operands[2::2], strict=False))
            id = self._phi_sources[phi.offset].get(block.label)
            if id is None:
                raise malformed(phi, f"it has no value for its predecessor {block}")
            try:
                scalars = scope.value(id)
                check_fit(scalars, scope.type(phi.operands[0]).scalars, f"%{id}")
            except OPERAND_ERRORS as error:
                raise locate(error, phi) from None
            inputs += scalars
        return inputs

    def define_all(self, instructions: list[Instruction], scalars: Scalars) -> None:
        """Shares out the scalars among parameters or phis."""
        start = 0
        for instruction in instructions:
            try:
                type = self._scope.type(instruction.operands[0])
                self._scope.define(instruction.operands[1], type, scalars[start : start + type.width])
            except OPERAND_ERRORS as error:
                raise locate(error, instruction) from None
            start += type.width

    def _exit_operands(self, terminator: Instruction) -> Scalars:
        scope, (name, operands, _) = self._scope, terminator
        if name in ("BranchConditional", "Switch"):
            return [scope.scalar(operands[0], "int" if name == "Switch" else "bool")]
        if name in ("Return", "ReturnValue"):
            results = scope.value(operands[0]) if name == "ReturnValue" else []
            check_fit(results, self._function.result_types, "what is returned")
            return results
        if name in KILLS:
            scope.b.add(ops.DISCARD, (TRUE,))
        return []

    def _load(self, type: SpirvType, id: int, operands: Words) -> None:
        scope = self._scope
        scope.define(id, type, scope.load(scope.accessed(operands[0], operands[1:]), self._picked.get(id)))

    def _variable(self, type: SpirvType, id: int, operands: Words) -> None:
        scope, pointee = self._scope, pointee_of(type)
        if id in scope.variables.tables:
            scope.define_pointer(id, type, scope.variables.table(id, pointee))
            return
        variable = private_variable(self._declarations.names.get(id, ""), pointee)
        self._function.variables.append(variable)
        scope.define_pointer(id, type, Pointer(variable, 0, pointee))
        if len(operands) > 1:
            scope.store(scope.pointer(id), scope.value(operands[1]))

    def _copy_object(self, type: SpirvType, id: int, operands: Words) -> None:
        if type.kind == "pointer":
            self._scope.define_pointer(id, type, self._scope.pointer(operands[0]))
        else:
            self._scope.define(id, type, self._scope.value(operands[0]))

    def _call(self, type: SpirvType, id: int, operands: Words) -> None:
        scope, callee = self._scope, self._callee(operands[0])
        args = []
        for argument in operands[1:]:
            args += scope.value(argument)
            scope.b.charge(scope.type_of(argument).width)
        check_fit(args, [param.type for param in callee.params], "an argument")
        scope.forget_memory()
        scope.define(id, type, list(scope.b.add(ops.CALL, args, callee.result_types, function=callee.name).results))

    def _extended(self, type: SpirvType, id: int, operands: Words) -> None:
        instruction_set = self._declarations.instruction_sets.get(operands[0])
        if instruction_set is None:
            raise self._scope.missing(operands[0], "an instruction set")
        if instruction_set not in glsl.INSTRUCTION_SETS:
            raise UnsupportedError(f"the instruction set {instruction_set} is not supported")
        name, handlers = name_of(instruction_set, operands[1]), glsl.INSTRUCTION_SETS[instruction_set]
        if name not in handlers:
            raise UnsupportedError(f"{instruction_set} {name} is not supported")
        self._compute(handlers[name], type, id, operands[2:])

    def _compute(self, handler: Handler[FunctionScope], type: SpirvType, id: int, operands: Words) -> None:
        scope = self._scope
        scope.b.fast_math = PRECISE if "NoContraction" in self._declarations.decorations.of(id) else FAST
        scope.define(id, type, handler(scope, type, operands))
        scope.b.fast_math = FAST


# The instructions that need more than a scope. Each takes the result's type and id, and the other operands.
_OWN: dict[str, Callable[[_Translator, SpirvType, int, Words], None]] = {
    "Load": _Translator._load,
    "Variable": _Translator._variable,
    "CopyObject": _Translator._copy_object,
    "FunctionCall": _Translator._call,
    "ExtInst": _Translator._extended,
}
