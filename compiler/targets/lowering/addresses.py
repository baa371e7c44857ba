"""Brings every address into the form that hardware takes: a base, an element of it and a 32-bit offset.

A pointer into a uniform buffer, a storage buffer or a resource means nothing without its descriptor, so it cannot live
in a register. Where a phi or a select chooses between such pointers, it chooses between their parts instead:

    %p = select %c, @a, @b               %k = select %c, 0, 1
    %x = load %p               ->        if (ieq %k, 0) { load @a } else { load @b }
"""

from operator import attrgetter
from typing import NamedTuple

from ...errors import UnsupportedError
from ...ir import Const, Instr, Module, Phi, Value, Variable, const, ops, undef
from ...ir.known_bits import alignment_of
from ...ir.types import BUFFER, I32, I64, RESOURCE, UNIFORM
from ...runner import Context, module_pass
from .code import Code
from .variables import alignment_of_variable

_DESCRIBED_SPACES = frozenset((UNIFORM, BUFFER, RESOURCE))
_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC)
_CHOICES = (ops.PHI, ops.SELECT, ops.COPY, ops.READ_FIRST, ops.READ_LANE)
_ZERO = const(I32, 0)
_type_of = attrgetter("type")


class Address(NamedTuple):
    """An access adds its `offset` attribute to this offset, wrapping at 32 bits."""

    root: Value
    element: Value | None
    offset: Value | None


def address_of(pointer: Value) -> Address:
    """Takes apart a pointer that an instruction accesses, once lowering is done."""
    element = offset = None
    if add := pointer.defined_by(ops.PTRADD):
        pointer, offset = add.args[0], _low_word(add.args[1])
    if choice := pointer.defined_by(ops.ELEMENT):
        pointer, element = choice.args
    return Address(pointer, element, offset)


def alignment_of_pointer(pointer: Value) -> int:
    """Returns a power of two that divides a resolved pointer's address, leaving out the `offset` of the access."""
    root, _, offset = address_of(pointer)
    return min(alignment_of_variable(root) if isinstance(root, Variable) else 1, alignment_of(offset or _ZERO))


def is_address_part(instr: Instr) -> bool:
    """Returns whether only `address_of` will look at the instruction, so that it needs no code of its own."""
    if instr.op is ops.SEXT and instr.result.type is I64:
        return all(user.op is ops.PTRADD and is_address_part(user) for user in instr.result.uses)
    if instr.op is not ops.PTRADD:
        return instr.op is ops.ELEMENT
    base, step = instr.args
    if base.type.bits == 64 and not (isinstance(base, Variable) and _low_word(step)):
        return False
    return base.type in _DESCRIBED_SPACES or all(
        user.op in _ACCESSES and instr.result not in user.args[1:] for user in instr.result.uses
    )


def _low_word(step: Value) -> Value | None:
    if step.type is I32:
        return step
    if step.is_literal:
        return const(I32, step.bits) if isinstance(step, Const) else undef(I32)
    return step.instr.args[0] if step.instr and step.instr.op in (ops.SEXT, ops.PACK) else None


class _Parts(NamedTuple):
    root: Value
    """The base itself, or in a space with descriptors the number of a variable."""
    element: Value = _ZERO
    offset: Value = _ZERO
    constant: int = 0


@module_pass(required=True)
def resolve_addresses(context: Context) -> None:
    """Give each access a base, an element and one 32-bit offset."""
    body = context.module.entry.body
    before = body.instrs()
    _Resolver(context.module).run(before)
    context.fired(len(set(body.instrs()).symmetric_difference(before)))


class _Resolver:
    def __init__(self, module: Module) -> None:
        self._variables = module.variables
        self._parts: dict[Value, _Parts] = {
            variable: _Parts(const(I32, number))
            for number, variable in enumerate(module.variables)
            if variable.type in _DESCRIBED_SPACES
        }
        self._roots = _possible_roots(module.variables)
        self._phis: list[tuple[Phi, list[Phi]]] = []

    def run(self, instrs: list[Instr]) -> None:
        users = []
        for instr in instrs:
            if len(instr.results) == 1 and instr.results[0].type.kind == "pointer" and self._derive(instr):
                continue
            if instr.op in _ACCESSES or not _DESCRIBED_SPACES.isdisjoint(map(_type_of, instr.args)):
                users.append(instr)
        for phi, parts in self._phis:
            for source, value in phi.inputs():
                for part, word in zip(parts, self._words(Code(source), value), strict=True):
                    part.add_input(source, word)
        # Backwards, since a pointer's parts may be results of an earlier access, which goes when it is rewritten.
        for user in reversed(users):
            places = _pointer_places(user)
            if not all(self._is_base(user.args[place]) for place in places):
                user.replace_with(*self._repeat(Code.at(user), user, places, []))

    def _parts_of(self, pointer: Value) -> _Parts:
        return self._parts.get(pointer) or _Parts(undef(I32) if pointer.type in _DESCRIBED_SPACES else pointer)

    def _is_base(self, pointer: Value) -> bool:
        return isinstance(pointer, Variable) or self._parts_of(pointer).root is pointer

    def _words(self, code: Code, pointer: Value) -> list[Value]:
        root, element, offset, constant = self._parts_of(pointer)
        return [root, element, _sum(code, offset, const(I32, constant))]

    def _derive(self, instr: Instr) -> bool:
        """Notes the parts of a pointer that is made from others."""
        code, result = Code.at(instr), instr.result
        if instr.op is ops.PTRADD or instr.op is ops.ELEMENT:
            parts, step = self._parts_of(instr.args[0]), instr.args[1]
            if instr.op is ops.ELEMENT:
                parts = parts._replace(element=_sum(code, parts.element, step))
            elif step.type is I64 and not isinstance(parts.root, Variable):
                return True  # only within a variable is an offset known to fit 32 bits
            elif isinstance(step, Const):
                parts = parts._replace(constant=const(I32, parts.constant + step.number).number)
            else:
                parts = parts._replace(offset=_sum(code, parts.offset, code.resize(step, I32)))
            self._parts[result] = parts
        elif result.type not in _DESCRIBED_SPACES:
            return False
        elif isinstance(instr, Phi):
            phis = [instr.block.add_phi(Phi(I32)) for _ in range(3)]
            self._phis.append((instr, phis))
            self._parts[result] = _Parts(phis[0].result, phis[1].result, phis[2].result)
        elif instr.op in _CHOICES:
            args = [self._words(code, arg) if arg.type is result.type else [arg] * 3 for arg in instr.args]
            root, element, offset = (code.repeat(instr, list(words), I32) for words in zip(*args, strict=True))
            self._parts[result] = _Parts(root, element, offset)
        else:
            raise UnsupportedError(f"a {result.type} pointer that comes from `{instr.op}`")
        return True

    def _repeat(self, code: Code, user: Instr, places: list[int], roots: list[Value]) -> list[Value]:
        """Writes the instruction once for each combination of roots that its pointers may have."""
        if len(roots) == len(places):
            return self._access(code, user, dict(zip(places, roots, strict=True)))
        pointer = user.args[places[len(roots)]]
        root = self._parts_of(pointer).root
        if pointer.type not in _DESCRIBED_SPACES:
            return self._repeat(code, user, places, [*roots, root])

        def choose(numbers: list[int]) -> list[Value]:
            if len(numbers) == 1:
                return self._repeat(code, user, places, [*roots, self._variables[numbers[0]]])
            half = len(numbers) // 2
            node = code.begin_if(code(ops.ULT, root, numbers[half]))
            lower = choose(numbers[:half])
            code.begin_else(node)
            upper = choose(numbers[half:])
            code.end(node)
            return [code.join(node, *values) for values in zip(lower, upper, strict=True)]

        numbers = [root.bits] if isinstance(root, Const) else self._roots.get(pointer)
        return choose(numbers) if numbers else [undef(result.type) for result in user.results]

    def _access(self, code: Code, user: Instr, roots: dict[int, Value]) -> list[Value]:
        args, attrs = list(user.args), dict(user.attrs)
        for place, pointer in roots.items():
            _, element, offset, constant = self._parts_of(args[place])
            if element is not _ZERO and isinstance(pointer, Variable) and pointer.count != 1:
                pointer = code.emit(ops.ELEMENT, pointer, element)
            if user.op in _ACCESSES:
                attrs["offset"] += constant
                if offset is not _ZERO:
                    step = offset if pointer.type.bits == 32 else code(ops.SEXT, offset, type=I64)
                    pointer = code.emit(ops.PTRADD, pointer, step)
            args[place] = pointer
        return code.add(user.op, args, [result.type for result in user.results], **attrs).results


def _sum(code: Code, a: Value, b: Value) -> Value:
    return b if a is _ZERO else a if b is _ZERO else code(ops.IADD, a, b)


def _pointer_places(user: Instr) -> list[int]:
    """Returns which arguments an instruction accesses. A descriptor's pointer may be used in no other way."""
    roles = user.attrs.get("roles", ("image",) if user.op in (*_ACCESSES, ops.BUFFER_SIZE) else ())
    places = [index for index, role in enumerate(roles) if role in ("image", "sampler")]
    for index, arg in enumerate(user.args):
        if arg.type in _DESCRIBED_SPACES and index not in places:
            raise UnsupportedError(f"a {arg.type} pointer as an argument of `{user.op}`")
    return [place for place in places if user.op in _ACCESSES or user.args[place].type in _DESCRIBED_SPACES]


def _possible_roots(variables: list[Variable]) -> dict[Value, list[int]]:
    """Returns, for each pointer with a descriptor, the numbers of the variables that it may lead into."""
    roots: dict[Value, list[int]] = {}
    for number, variable in enumerate(variables):
        pending: list[Value] = [variable] if variable.type in _DESCRIBED_SPACES else []
        while pending:
            for user in pending.pop().uses:
                for result in user.results:
                    if result.type is variable.type and roots.setdefault(result, [])[-1:] != [number]:
                        roots[result].append(number)
                        pending.append(result)
    return roots
