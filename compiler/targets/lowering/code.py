"""A brief way to write arithmetic, and the sweep that replaces instructions with it."""

from collections.abc import Callable, Container, Iterable

from ...ir import Builder, Const, Function, Instr, Loop, Phi, Type, Value, const, ops, undef
from ...ir.types import I32, TYPES
from ...ir.values import Undef, fold


class Code(Builder):
    """`code(ops.IADD, x, 1)` emits an ALU instruction, or folds it. A number takes the type that its place asks for."""

    def __call__(self, op: ops.Op, *args: Value | float, type: Type | None = None) -> Value:
        words = op.signature.args
        known = {word: arg.type for word, arg in zip(words, args, strict=True) if isinstance(arg, Value)}
        values = [
            arg if isinstance(arg, Value) else const(TYPES.get(word) or known.get(word) or type or I32, arg)
            for word, arg in zip(words, args, strict=True)
        ]
        type = type or op.signature.infer([value.type for value in values])
        assert type is not None, f"{op} needs a result type"
        constants = [value for value in values if isinstance(value, Const)]
        return fold(op, type, constants) if len(constants) == len(values) else self.emit(op, *values, type=type)

    def cast(self, value: Value, type: Type) -> Value:
        """Returns the same bits as another type."""
        while source := value.defined_by(ops.BITCAST):
            value = source.args[0]
        if isinstance(value, Undef):
            return undef(type)
        return value if value.type is type else self(ops.BITCAST, value, type=type)

    def resize(self, value: Value, type: Type, extension: ops.Op = ops.ZEXT) -> Value:
        """Returns an integer at another width."""
        if value.type is type:
            return value
        if value.type.bits < type.bits:
            return self(extension, value, type=type)
        source = value.instr
        if source is not None and source.op in (ops.ZEXT, ops.SEXT):
            return self.resize(source.args[0], type, source.op)
        return self(ops.TRUNC, value, type=type)

    def repeat(self, instr: Instr, args: list[Value], type: Type) -> Value:
        """Emits an instruction with one result again, on other arguments and with another type."""
        if instr.op.function is not None:
            return self(instr.op, *args, type=type)
        return self.add(instr.op, args, (type,), **instr.attrs).result

    def repeat_until(self, loop: Loop, is_done: Value, carried: Iterable[tuple[Phi, Value, Value]]) -> None:
        """Ends a loop's body with its one exit. Each phi comes with its first value and its next."""
        done = self.begin_if(is_done)
        self.jump(ops.BREAK)
        for phi, first, following in carried:
            loop.header.add_phi(phi).add_input(loop.before, first)
            phi.add_input(done.after, following)
        self.end(loop)


Expansion = Callable[..., Value]
"""Takes a `Code` and an instruction's arguments, and gives its result."""


def expand(function: Function, opcodes: Container[ops.Op], replacement: Callable[[Instr], Value | None]) -> int:
    """Replaces the instructions of some opcodes, new ones too, where `replacement` gives a value. Returns how many."""
    count = 0
    for block in function.body.blocks():
        instr = block.first
        while instr is not None:
            previous = instr.prev
            value = replacement(instr) if instr.op in opcodes else None
            if value is None:
                instr = instr.next
                continue
            instr.replace_with(value)
            count += 1
            instr = block.first if previous is None else previous.next
    return count
