"""Parses instructions and the blocks of a function, in the syntax of any release since LLVM 3."""

import re
from collections.abc import Callable
from itertools import islice

from ... import limits
from ...ir.interface import FAST
from .parse_operands import OperandParser, TypeTable
from .syntax import BasicBlock, Expression, Instruction, Local, Operand, Parameter, Symbol, Uniform
from .tokens import END, Tokens, is_integer, is_word, name_of, tokenize
from .types import VOID, Array, FunctionType, LlvmType, Scalar, Struct, Vector

BINARY = (
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"),
    *("fadd", "fsub", "fmul", "fdiv", "frem"),
)
CASTS = (
    *("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
    *("ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"),
)
_TERMINATORS = ("ret", "br", "switch", "unreachable")
_UNSUPPORTED = (
    *("invoke", "landingpad", "resume", "catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret"),
    *("indirectbr", "callbr", "va_arg"),
)
_INSTRUCTION_LINE = re.compile(r"\n[ \t]*+(%|[a-z]++ )")
_CALL_PREFIXES = ("tail", "musttail", "notail")
_ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst", "singlethread", "syncscope")
_FLAGS = frozenset(
    (
        *("nuw", "nsw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds", "inrange", "atomic", "weak"),
        *("fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "inalloca", "swifterror", "volatile"),
    )
)


class InstructionParser(OperandParser):
    def __init__(self, tokens: Tokens, types: TypeTable) -> None:
        super().__init__(tokens, types)
        self._next_number = 0
        self._names: set[str] = set()

    def is_opcode(self, word: str) -> bool:
        return word in _FORMS

    def parameters(self) -> list[Parameter]:
        self.tokens.expect("(")
        return self.listed(self._parameter, ")")

    def _parameter(self) -> Parameter:
        if self.tokens.accept("..."):
            self.tokens.refuse("a function with variable arguments")
        type = self.type()
        attributes = self.attributes_before(())
        name = self._define(self.tokens.name("%") if self.tokens.next.startswith("%") else None)
        by_value, by_reference = (self._attribute_type(attributes.get(key), type) for key in ("byval", "byref"))
        return Parameter(name, type, "inreg" in attributes, by_value, by_reference)

    def _attribute_type(self, words: list[str] | None, pointer: LlvmType) -> LlvmType | None:
        if words is None:
            return None
        if not words:
            return self._pointee(pointer)
        return InstructionParser(Tokens(words, [self.tokens.line] * len(words)), self.types).type()

    def body(self, text: str, line: int) -> dict[str, BasicBlock]:
        """Parses a function's body. `text` runs from the opening brace to the closing one."""
        limit = limits.MAX_INSTRUCTIONS  # Counting takes far less time than parsing up to it.
        if len(text) > limit and (excess := next(islice(_INSTRUCTION_LINE.finditer(text), limit, None), None)):
            line += text.count("\n", 0, excess.end())
            limits.enforce(limit + 1, limit, f"line {line}: instructions")
        tokens = self.tokens = Tokens(*tokenize(text, line))
        tokens.expect("{")
        blocks: dict[str, BasicBlock] = {}
        while not blocks or tokens.next != "}":
            if tokens.next.startswith("uselistorder"):
                self._skip_line()
                continue
            block = self._block()
            blocks[block.name] = block
        return blocks

    def _block(self) -> BasicBlock:
        tokens = self.tokens
        line = tokens.line
        has_label = len(tokens.next) > 1 and tokens.next.endswith(":")
        block = BasicBlock(self._define(name_of(tokens.take()) if has_label else None), line)
        while not block.instructions or block.instructions[-1].opcode not in _TERMINATORS:
            if tokens.next.startswith("#dbg_") and tokens.after_next == "(":
                tokens.take()
                tokens.bracketed()
                continue
            instruction = self._statement()
            (block.phis if instruction.opcode == "phi" else block.instructions).append(instruction)
        return block

    def _skip_line(self) -> None:
        self.tokens.take()
        while not self.tokens.starts_line:
            self.tokens.take()

    def _define(self, name: str | None) -> str:
        """Records a definition and returns its name. Unnamed values and blocks are numbered in one sequence."""
        if name is None:
            name = str(self._next_number)
        if name in self._names:
            self.tokens.fail(f"%{name} is defined twice")
        if is_integer(name):
            self._next_number = int(name) + 1
        self._names.add(name)
        return name

    def _statement(self) -> Instruction:
        tokens = self.tokens
        name = ""
        if tokens.after_next == "=":
            name = self._define(tokens.name("%"))
            tokens.take()
        if tokens.next in _CALL_PREFIXES:
            tokens.take()
        if tokens.next in _UNSUPPORTED:
            tokens.refuse(f"the instruction `{tokens.take()}`")
        if tokens.next not in _FORMS:
            ends_block = tokens.next == "}" or tokens.next.endswith(":")
            tokens.expected("a terminator such as `br` or `ret`" if ends_block else "an instruction")
        instruction = self._start()
        _FORMS[instruction.opcode](self, instruction)
        self._trailer(instruction)
        instruction.name = name or ("" if instruction.type is VOID else self._define(None))
        return instruction

    def constant_expression(self) -> Instruction:
        instruction = self._start()
        self.tokens.expect("(")
        if instruction.opcode in (*BINARY, "icmp", "fcmp"):  # here, both operands have their type written
            instruction.operands = self.listed(self.operand, ")")
            if len(instruction.operands) != 2:
                self.tokens.fail(f"`{instruction.opcode}` takes two operands")
            self._finish_binary(instruction)
        elif instruction.opcode in (*CASTS, "getelementptr", "select") or "element" in instruction.opcode:
            _FORMS[instruction.opcode](self, instruction)
            self.tokens.expect(")")
        else:
            self.tokens.refuse(f"`{instruction.opcode}` as a constant")
        return instruction

    def _start(self) -> Instruction:
        """Parses the opcode, its flags, and the word that some opcodes have before their operands."""
        tokens = self.tokens
        line = tokens.line
        instruction = Instruction(tokens.take(), line)
        while tokens.next in _FLAGS:
            flag = tokens.take()
            instruction.volatile |= flag in ("volatile", "atomic")
            if flag == "fast" or flag in FAST:
                instruction.fast_math |= FAST if flag == "fast" else {flag}
            if flag == "inrange" and tokens.next == "(":
                tokens.bracketed()
        if instruction.opcode in ("icmp", "fcmp", "atomicrmw"):
            instruction.keyword = tokens.take()
        return instruction

    def _trailer(self, instruction: Instruction) -> None:
        tokens = self.tokens
        while tokens.next in _ORDERINGS:
            if tokens.take() == "syncscope" and tokens.next == "(":
                tokens.bracketed()
        while tokens.accept(","):
            if tokens.accept("align"):
                tokens.integer()
            elif tokens.next == "addrspace" and instruction.opcode == "alloca":
                instruction.type = self.layout.pointer(self.address_space())
            elif not tokens.next.startswith("!"):
                tokens.expected("`align` or metadata")
            elif tokens.take() == "!llvm.loop":
                instruction.loop = self.metadata()
            else:
                self.metadata()

    def _more_operands(self) -> bool:
        """Takes a comma, unless it begins the trailer."""
        following = self.tokens.after_next
        return not following.startswith("!") and following not in ("align", "addrspace") and self.tokens.accept(",")

    def _operands(self, count: int) -> list[Operand]:
        operands = [self.operand()]
        while len(operands) < count:
            self.tokens.expect(",")
            operands.append(self.operand())
        return operands

    def _label(self) -> str:
        self.tokens.expect("label")
        return self.tokens.name("%")

    def _pointee(self, pointer: LlvmType) -> LlvmType:
        """Returns the type that a typed pointer points to.

        Before LLVM 3.7, loads and `getelementptr` named no other.
        """
        if not isinstance(pointer, Scalar) or pointer.pointee is None:
            self.tokens.fail(f"the type that {pointer} points to is missing")
        return pointer.pointee

    def _pointee_and_pointer(self) -> tuple[LlvmType, Operand]:
        type = self.type()
        if self.tokens.accept(","):
            return type, self.operand()
        return self._pointee(type), self.value(type)

    def _like(self, shape: LlvmType, lane: Scalar) -> LlvmType:
        return self.layout.vector(shape.count, lane) if isinstance(shape, Vector) else lane

    def _vector(self, operand: Operand) -> Vector:
        if not isinstance(operand.type, Vector):
            self.tokens.fail(f"expected a vector, found {operand.type}")
        return operand.type

    def _no_operands(self, instruction: Instruction) -> None:
        pass

    def _unary(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(1)
        instruction.type = instruction.operands[0].type

    def _binary(self, instruction: Instruction) -> None:
        first = self.operand()
        self.tokens.expect(",")
        instruction.operands = first, self.value(first.type)
        self._finish_binary(instruction)

    def _finish_binary(self, instruction: Instruction) -> None:
        type = instruction.operands[0].type
        instruction.type = self._like(type, self.layout.integer(1)) if instruction.keyword else type

    def _cast(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(1)
        self.tokens.expect("to")
        instruction.type = self.type()

    def _select(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(3)
        instruction.type = instruction.operands[1].type

    def _extract_element(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(2)
        instruction.type = self._vector(instruction.operands[0]).element

    def _insert_element(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(3)
        instruction.type = self._vector(instruction.operands[0])

    def _shuffle(self, instruction: Instruction) -> None:
        first, _, mask = instruction.operands = self._operands(3)
        instruction.type = self._like(self._vector(mask), self._vector(first).lane)

    def _member(self, instruction: Instruction) -> None:
        """Parses `extractvalue` and `insertvalue`."""
        is_insert = instruction.opcode == "insertvalue"
        instruction.operands = self._operands(1 + is_insert)
        instruction.type = instruction.operands[0].type
        indices = instruction.indices = []
        while self._more_operands():
            indices.append(self.tokens.integer())
            if not is_insert:
                instruction.type = instruction.type.member(indices[-1])[1]

    def _alloca(self, instruction: Instruction) -> None:
        instruction.pointee, instruction.type = self.type(), self.layout.pointer()
        if self._more_operands():
            count = self.operand()
            if not isinstance(count, Uniform) or count.bits is None:
                self.tokens.refuse("an `alloca` whose size is not constant")
            instruction.pointee = Array(count.bits, instruction.pointee)

    def _load(self, instruction: Instruction) -> None:
        instruction.type, pointer = self._pointee_and_pointer()
        instruction.operands = (pointer,)

    def _store(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(2)

    def _atomic(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(2)
        instruction.type = instruction.operands[1].type

    def _compare_exchange(self, instruction: Instruction) -> None:
        instruction.operands = self._operands(3)
        type = instruction.operands[1].type
        instruction.type = Struct(f"{{ {type}, i1 }}", [type, self.layout.integer(1)], packed=False)

    def _element_pointer(self, instruction: Instruction) -> None:
        instruction.pointee, pointer = self._pointee_and_pointer()
        operands = instruction.operands = [pointer]
        while self._more_operands():
            self.tokens.accept("inrange")
            operands.append(self.operand())
        shape = next((operand.type for operand in operands if isinstance(operand.type, Vector)), pointer.type)
        instruction.type = self._like(shape, pointer.type.lane)

    def _phi(self, instruction: Instruction) -> None:
        tokens = self.tokens
        instruction.type = self.type()
        inputs = instruction.inputs = {}
        while self._more_operands() if inputs else tokens.next == "[":
            tokens.expect("[")
            value = self.value(instruction.type)
            tokens.expect(",")
            inputs[tokens.name("%")] = value
            tokens.expect("]")

    def _call(self, instruction: Instruction) -> None:
        tokens = self.tokens
        self.attributes_before_type()
        type = self.type()
        if isinstance(type, Scalar) and isinstance(type.pointee, FunctionType):
            type = type.pointee
        instruction.type = type.result if isinstance(type, FunctionType) else type
        callee = self.value(self.layout.pointer())
        while isinstance(callee, Expression) and callee.instruction.opcode in CASTS:
            callee = callee.instruction.operands[0]
        if not isinstance(callee, Symbol):
            tokens.refuse("an indirect call" if isinstance(callee, Local) else "a call to a constant")
        instruction.keyword = callee.name
        tokens.expect("(")
        arguments = self.listed(self._argument, ")")
        instruction.operands = [operand for operand, _ in arguments]
        instruction.alignment = min((alignment for _, alignment in arguments if alignment), default=1)
        self._call_attributes()

    def _argument(self) -> tuple[Operand, int | None]:
        """Returns the operand and, if it is a pointer, its alignment."""
        type = self.type()
        if type.name == "metadata":
            return self.value(type), None
        alignment = "".join(self.attributes_before_value().get("align", ()))
        return self.value(type), (int(alignment) if is_integer(alignment) else 1) if "ptr" in type.name else None

    def _call_attributes(self) -> None:
        tokens = self.tokens
        while tokens.next != END and not tokens.starts_line:
            word = tokens.next
            if word in ("[", "("):
                tokens.bracketed()
            elif word[0] in '#"=' or (is_word(word) and word not in _FORMS and word not in _CALL_PREFIXES):
                tokens.take()
            else:
                return

    def _return(self, instruction: Instruction) -> None:
        type = self.type()
        instruction.operands = (Uniform(VOID, None) if type is VOID else self.value(type),)

    def _branch(self, instruction: Instruction) -> None:
        if self.tokens.next == "label":
            instruction.labels = (self._label(),)
            return
        instruction.operands = self._operands(1)
        labels = instruction.labels = []
        for _ in range(2):
            self.tokens.expect(",")
            labels.append(self._label())

    def _switch(self, instruction: Instruction) -> None:
        tokens = self.tokens
        operands = instruction.operands = self._operands(1)
        tokens.expect(",")
        labels = instruction.labels = [self._label()]
        tokens.expect("[")
        while not tokens.accept("]"):
            operands.append(self.operand())
            tokens.expect(",")
            labels.append(self._label())


_FORMS: dict[str, Callable[[InstructionParser, Instruction], None]] = {
    **dict.fromkeys((*BINARY, "icmp", "fcmp"), InstructionParser._binary),
    **dict.fromkeys(CASTS, InstructionParser._cast),
    "fneg": InstructionParser._unary,
    "freeze": InstructionParser._unary,
    "select": InstructionParser._select,
    "extractelement": InstructionParser._extract_element,
    "insertelement": InstructionParser._insert_element,
    "shufflevector": InstructionParser._shuffle,
    "extractvalue": InstructionParser._member,
    "insertvalue": InstructionParser._member,
    "alloca": InstructionParser._alloca,
    "load": InstructionParser._load,
    "store": InstructionParser._store,
    "atomicrmw": InstructionParser._atomic,
    "cmpxchg": InstructionParser._compare_exchange,
    "fence": InstructionParser._no_operands,
    "getelementptr": InstructionParser._element_pointer,
    "phi": InstructionParser._phi,
    "call": InstructionParser._call,
    "ret": InstructionParser._return,
    "br": InstructionParser._branch,
    "switch": InstructionParser._switch,
    "unreachable": InstructionParser._no_operands,
}
