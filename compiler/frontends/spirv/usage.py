"""Two looks ahead at how ids are used, which save writing instructions only to have them deleted."""

from collections import Counter
from collections.abc import Iterable

from .binary import Instruction
from .declarations import Declarations

ACCESS_CHAINS = ("AccessChain", "InBoundsAccessChain")

# The instructions that may write through a private pointer or pass it on, and where their ids stand.
_POINTER_USERS = {
    "Store": slice(2),
    "CopyMemory": slice(1),
    "ReturnValue": slice(1),
    "ExtInst": slice(4, None),
    **dict.fromkeys(("FunctionCall", "CopyObject", "Select", "Phi", "PtrAccessChain"), slice(2, None)),
}


def find_tables(declarations: Declarations) -> dict[int, int]:
    """The private arrays that only ever hold one constant, with that constant.

    To index a constant, glslang stores all of it to a variable first, at each use.
    """
    scope = declarations.scope
    constants = {id for id in scope.values if scope.value_types[id].kind in ("array", "matrix", "struct")}
    if not constants:
        return {}
    roots: dict[int, int] = {}
    held: dict[int, int] = {}
    writes: Counter[int] = Counter()
    for body in (declarations.variables.values(), *declarations.functions.values()):
        for name, operands, _ in body:
            if len(operands) < 2 and name != "ReturnValue":
                continue
            if name == "Variable":
                type = scope.types.get(operands[0])
                if type and type.storage in ("Function", "Private"):
                    roots[operands[1]] = operands[1]
                    if len(operands) > 3:
                        held[operands[1]] = operands[3]
                        writes[operands[1]] += 1
            elif name in ACCESS_CHAINS:
                if len(operands) > 2 and operands[2] in roots:
                    roots[operands[1]] = roots[operands[2]]
            elif name in _POINTER_USERS:
                writes.update(roots[id] for id in operands[_POINTER_USERS[name]] if id in roots)
                if name == "Store" and roots.get(operands[0]) == operands[0]:
                    held[operands[0]] = operands[1]
    return {id: constant for id, constant in held.items() if writes[id] == 1 and constant in constants}


def find_picked_components(body: Iterable[Instruction]) -> dict[int, set[int]]:
    """For the values that are only ever swizzled or picked from, the first-level indices that are wanted."""
    picked: dict[int, set[int]] = {}
    whole: set[int] = set()
    for name, operands, _ in body:
        if name == "VectorShuffle" and len(operands) > 4 and operands[2] == operands[3]:
            picked.setdefault(operands[2], set()).update(operands[4:])
        elif name == "CompositeExtract" and len(operands) > 3:
            picked.setdefault(operands[2], set()).add(operands[3])
        else:
            # Literals count as ids too, which errs on the safe side.
            whole.update(operands[2:] if name == "Load" else operands)
    return {id: indices for id, indices in picked.items() if id not in whole}
