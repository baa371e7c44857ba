"""Holds the state that all instructions and intrinsics of one program share while it is translated."""

from abc import ABC, abstractmethod
from collections import Counter

from ... import limits
from ...errors import CompileError
from ...ir import Function, Value, Variable
from ...ir.types import CONSTANT, GENERIC, GLOBAL, SHARED
from .emitter import Emitter
from .errors import unsupported
from .initializers import initial_bytes
from .launch import Launch
from .memory import Memory
from .resources import Resources
from .source import Source
from .syntax import Definition, Instruction


class Context(ABC):
    def __init__(self, source: Source, entry: Definition) -> None:
        self.source = source
        self.emitter = Emitter()
        self.memory = Memory(self.emitter)
        self.launch = Launch(self.emitter, self.memory, entry.workgroup_size)
        self.resources = Resources(self.memory)
        self.argument_size = 0
        self.callees: dict[str, Function] = {}
        self._variables: dict[str, Variable] = {}
        self._name_uses = Counter([entry.name])
        self._initialized_bytes = 0

    @abstractmethod
    def call(self, instruction: Instruction, args: list[list[Value]]) -> list[Value]:
        """Translates a call, and its callee if that has not been done yet."""

    @property
    def variables(self) -> list[Variable]:
        return [*self._variables.values(), *self.launch.variables, *self.resources.variables]

    def variable(self, name: str) -> Variable:
        name = self.source.resolve(name)
        if name not in self._variables:
            found = self.source.variable(name)
            if found is None:
                is_function = self.source.is_function(name)
                raise unsupported(f"the address of @{name}") if is_function else CompileError(f"@{name} is not defined")
            space = found.pointer.lane.type
            if space in (GENERIC, GLOBAL):
                space = CONSTANT if found.is_constant else GLOBAL
            limits.enforce(found.type.size, limits.MAX_VARIABLE_BYTES, "bytes in a variable")
            # Shared memory starts undefined, whatever the text says.
            initializer = None if space is SHARED else initial_bytes(found, self._initialized_bytes)
            self._initialized_bytes += len(initializer or b"")
            self._variables[name] = Variable(name, space, found.type.size, initializer=initializer)
        return self._variables[name]

    def add_callee(self, function: Function) -> str:
        """Adds a function to the module under a unique name, and returns that name."""
        stem = function.name
        while self._name_uses[function.name]:
            self._name_uses[stem] += 1
            function.name = f"{stem}.{self._name_uses[stem] - 1}"
        self._name_uses[function.name] = 1
        self.callees[function.name] = function
        return function.name
