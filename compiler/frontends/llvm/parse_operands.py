"""Parses types, attributes and constants."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from typing import TypeVar

from ... import limits
from .layout import FLOATS, Layout
from .literals import BIT_PATTERN, literal_bits
from .syntax import Aggregate, Expression, Instruction, Local, Operand, Symbol, Uniform
from .tokens import Span, Tokens, is_word, name_of, unquote
from .types import METADATA, VOID, Array, FunctionType, LlvmType, Scalar, Struct, Vector

_Item = TypeVar("_Item")

_INTEGER_TYPE = re.compile(r"i[1-9][0-9]{0,6}")
_UNSIZED = ("label", "token", "opaque", "x86_mmx", "x86_amx")
_NAMED_BITS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0, "none": 0, "undef": None, "poison": None}
_OTHER_VALUES = ("splat", "asm", "blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth")
_MAX_TYPE_NAME_LENGTH = 1 << 20
_TAKES_A_NUMBER = ("align", "cc", "alignstack")


class TypeTable:
    """A module's types by their spelling. A named type is parsed when it is first met, as it may be defined later."""

    def __init__(self, layout: Layout, unparsed: dict[str, Span]) -> None:
        self.layout = layout
        self.unparsed = unparsed
        self.named: dict[str, LlvmType] = {}
        self.words: dict[str, LlvmType] = {
            "void": VOID,
            "metadata": METADATA,
            **{name: layout.float(name) for name in FLOATS},
            **{name: LlvmType(name) for name in _UNSIZED},
        }


class OperandParser(ABC):
    def __init__(self, tokens: Tokens, types: TypeTable) -> None:
        self.tokens = tokens
        self.types = types
        self.layout = types.layout
        self._depth = 0

    @abstractmethod
    def is_opcode(self, word: str) -> bool: ...

    @abstractmethod
    def constant_expression(self) -> Instruction: ...

    def listed(self, item: Callable[[], _Item], closer: str) -> list[_Item]:
        """Parses a comma-separated list and its closing bracket."""
        items = [] if self.tokens.next == closer else [item()]
        while self.tokens.accept(","):
            items.append(item())
        self.tokens.expect(closer)
        return items

    def type(self) -> LlvmType:
        tokens = self.tokens
        if tokens.next in self.types.words:
            type = self.types.words[tokens.take()]
        elif tokens.accept("ptr"):
            type = self.layout.pointer(self.address_space())
        else:
            type = self._nested(self._base_type)
        while True:
            if tokens.next == "(" and not isinstance(type, FunctionType):
                tokens.bracketed()
                type = FunctionType(type)
            elif tokens.next in ("*", "addrspace"):
                type = self.layout.pointer(self.address_space(), type)
                tokens.expect("*")
            else:
                return type

    def _nested(self, parse: Callable[[], _Item]) -> _Item:
        self._depth += 1
        limits.enforce(self._depth, limits.MAX_NESTING, "levels of types and constants")
        item = parse()
        self._depth -= 1
        return item

    def address_space(self) -> int:
        if not self.tokens.accept("addrspace"):
            return 0
        self.tokens.expect("(")
        number = self.tokens.integer()
        self.tokens.expect(")")
        return number

    def _base_type(self) -> LlvmType:
        tokens = self.tokens
        word = tokens.next
        if _INTEGER_TYPE.fullmatch(word):
            return self.types.words.setdefault(tokens.take(), self.layout.integer(int(word[1:])))
        if word.startswith("%"):
            return self._named_type(tokens.name("%"))
        if word == "{" or (word == "<" and tokens.after_next == "{"):
            return self._struct(None)
        if word in ("[", "<"):
            return self._sequence()
        if word != "target" or tokens.after_next != "(":
            tokens.expected("a type")
        return LlvmType(f"{tokens.take()}({' '.join(tokens.bracketed()[:1])})")

    def _sequence(self) -> LlvmType:
        tokens = self.tokens
        is_vector = tokens.take() == "<"
        if tokens.next == "vscale":
            tokens.refuse("a scalable vector")
        count = tokens.integer()
        tokens.expect("x")
        element = self.type()
        if count < is_vector or (is_vector and not isinstance(element, Scalar)):
            tokens.fail(f"there cannot be {count} of {element} in {'a vector' if is_vector else 'an array'}")
        tokens.expect(">" if is_vector else "]")
        return self.layout.vector(count, element.lane) if is_vector else Array(count, element)

    def _struct(self, name: str | None) -> Struct:
        struct = Struct(f"%{name}", [], packed=self.tokens.accept("<"))
        if name is not None:
            self.types.named[name] = struct  # before the fields, which may point back to it
        self.tokens.expect("{")
        struct.fields = self.listed(self.type, "}")
        if struct.packed:
            self.tokens.expect(">")
        if name is None:
            # Through a chain of names for arrays of structs, the spelling can double at each step.
            if sum(len(field.name) for field in struct.fields) > _MAX_TYPE_NAME_LENGTH:
                self.tokens.refuse(f"a type that takes over {_MAX_TYPE_NAME_LENGTH:,} characters to spell")
            struct.name = f"{{ {', '.join(map(str, struct.fields))} }}"
        return struct

    def _named_type(self, name: str) -> LlvmType:
        named = self.types.named
        if name not in named:
            named[name] = LlvmType(f"%{name}")  # a type that is never defined can still be pointed to
            if name in self.types.unparsed:
                outer, self.tokens = self.tokens, Tokens(*self.types.unparsed[name])
                try:
                    if "{" in (self.tokens.next, self.tokens.after_next):
                        self._struct(name)
                    elif self.tokens.next != "opaque":
                        named[name] = self.type()
                except BaseException:
                    del named[name]  # so that the next program meets the same error
                    raise
                finally:
                    self.tokens = outer
        return named[name]

    def attributes_before_type(self) -> dict[str, list[str]]:
        return self._attributes(self._starts_type)

    def attributes_before_value(self) -> dict[str, list[str]]:
        return self._attributes(lambda word: word in _NAMED_BITS or self.is_opcode(word) or word in _OTHER_VALUES)

    def attributes_before(self, words: Container[str]) -> dict[str, list[str]]:
        return self._attributes(words.__contains__)

    def _starts_type(self, word: str) -> bool:
        return word in self.types.words or word in ("ptr", "target") or _INTEGER_TYPE.fullmatch(word) is not None

    def _attributes(self, ends: Callable[[str], bool]) -> dict[str, list[str]]:
        """Parses attributes, flags and keywords with their arguments.

        It accepts any word, since every release adds some.
        """
        tokens = self.tokens
        found: dict[str, list[str]] = {}
        while True:
            word = tokens.next
            if word.startswith('"') and word.endswith('"'):
                tokens.take()
                found[word] = [tokens.take()] if tokens.accept("=") else []
            elif is_word(word) and not ends(word) and not BIT_PATTERN.fullmatch(word):
                tokens.take()
                if tokens.next == "(":
                    found[word] = tokens.bracketed()
                else:
                    found[word] = [str(tokens.integer())] if word in _TAKES_A_NUMBER else []
            else:
                return found

    def operand(self) -> Operand:
        return self.value(self.type())

    def value(self, type: LlvmType) -> Operand:
        tokens = self.tokens
        word = tokens.next
        if type is METADATA:
            self.metadata()
            return Uniform(type, None)
        if len(word) > 1 and word[0] in "%@":
            return (Local if word[0] == "%" else Symbol)(type, name_of(tokens.take()))
        if word in _NAMED_BITS:
            if word == "true" and type.name != "i1":
                tokens.expected(f"a value of type {type}")
            return Uniform(type, _NAMED_BITS[tokens.take()])
        if word in ("[", "{", "<") or word.startswith('c"'):
            return self._nested(lambda: self._aggregate(type))
        if self.is_opcode(word):
            return Expression(type, self._nested(self.constant_expression))
        if word == "splat" and isinstance(type, Vector):
            tokens.take()
            tokens.expect("(")
            member = self.operand()
            tokens.expect(")")
            if not isinstance(member, Uniform) or member.type.name != type.element.name:
                tokens.refuse("a splat of anything but a number of the element's type")
            return Uniform(type, member.bits)
        if word in _OTHER_VALUES:
            tokens.refuse("inline assembly" if word == "asm" else f"`{word}`")
        bits = literal_bits(word, type) if isinstance(type, Scalar) else None
        if bits is None:
            tokens.expected(f"a value of type {type}")
        tokens.take()
        return Uniform(type, bits)

    def _aggregate(self, type: LlvmType) -> Aggregate:
        tokens = self.tokens
        members: list[Operand]
        opener = tokens.take()
        if opener.startswith("c"):
            members = [Uniform(self.layout.integer(8), byte) for byte in unquote(opener)]
        elif opener == "<" and tokens.accept("{"):
            members = self.listed(self.operand, "}")
            tokens.expect(">")
        else:
            members = self.listed(self.operand, {"[": "]", "{": "}", "<": ">"}[opener])
        count = type.count if isinstance(type, Array) else len(type.fields) if isinstance(type, Struct) else None
        if len(members) != count or any(
            member.type.name != type.member(index)[1].name for index, member in enumerate(members)
        ):
            tokens.fail(f"the constant does not have the members of {type}")
        return Aggregate(type, members)

    def metadata(self) -> str:
        """Skips a node, a reference to one, or a value wrapped as metadata. Returns the first token."""
        tokens = self.tokens
        word = tokens.next
        if not word.startswith("!"):
            self.operand()
        elif (tokens.take() == "!" or word[1].isalpha()) and tokens.next in ("{", "("):
            tokens.bracketed()
        return word
