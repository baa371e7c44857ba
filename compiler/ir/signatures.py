"""The type signatures of the opcode table, such as `F F -> bool`.

A word is a type's name or a type variable. A variable's letter gives the kinds that it may stand for, and a digit tells
two of one letter apart. `...` stands for any number of further types.
"""

from collections.abc import Sequence

from .types import TYPES, Type

_KINDS_OF_LETTER = {
    "F": ("float",),
    "I": ("int",),
    "P": ("pointer",),
    "L": ("int", "bool"),  # logic
    "N": ("int", "pointer"),  # ordered numbers
    "A": ("bool", "int", "float", "pointer"),
}
_MORE = "..."


class Signature:
    def __init__(self, text: str) -> None:
        self.text = text
        self.args, self.results = (side.split() for side in text.split("->"))
        result = self.results[0] if len(self.results) == 1 and self.results != [_MORE] else ""
        self._fixed_result = TYPES.get(result)
        self._result_like_arg = self.args.index(result) if result in self.args else None

    def infer(self, arg_types: Sequence[Type]) -> Type | None:
        """Returns the type of the single result, where the arguments decide it."""
        if self._result_like_arg is None or self._result_like_arg >= len(arg_types):
            return self._fixed_result
        return arg_types[self._result_like_arg]

    def accepts(self, arg_types: Sequence[Type], result_types: Sequence[Type]) -> bool:
        bound: dict[str, Type] = {}
        return _match(self.args, arg_types, bound) and _match(self.results, result_types, bound)


def _match(words: list[str], types: Sequence[Type], bound: dict[str, Type]) -> bool:
    if words and words[-1] == _MORE:
        words = words[:-1]
        types = types[: len(words)]
    if len(words) != len(types):
        return False
    for word, type in zip(words, types, strict=True):
        if word in TYPES:
            if TYPES[word] is not type:
                return False
        elif type.kind not in _KINDS_OF_LETTER[word[0]] or bound.setdefault(word, type) is not type:
            return False
    return True
