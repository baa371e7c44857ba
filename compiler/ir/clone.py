"""Copies code."""

from . import edit, ops
from .builder import Builder
from .cfg import Block, Function, If, Module, Region
from .values import Instr, Phi, Value, type_of


def clone_region(region: Region, builder: Builder, values: dict[Value, Value]) -> None:
    """Writes a copy of a region at the cursor, and records each result's copy in `values`.

    Arguments are looked up in `values` first. A jump out of the region goes where the original goes, with the copies of
    its phi inputs. The region's own last jump is left to the caller.
    """
    ends: dict[Block, Block] = {}
    phis: list[tuple[Phi, Phi, Block]] = []

    def copied(value: Value) -> Value:
        return values.get(value, value)

    def clone_block(block: Block) -> None:
        for phi in block.phis:
            copy = Phi(phi.result.type)
            values[phi.result] = copy.result
            phis.append((phi, copy, builder.block))
        target, before = builder.block, builder.before
        for instr in block.instrs():
            args, results = instr.args, instr.results
            if len(results) == 1:  # most have
                twin = Instr(instr.op, map(values.get, args, args), (results[0].type,))
                values[results[0]] = twin.result
            else:
                twin = Instr(instr.op, map(values.get, args, args), map(type_of, results))
                values.update(zip(results, twin.results, strict=True))
            twin.attrs = instr.attrs
            target.insert(twin, before)
        ends[block] = target
        if (jump := block.jump) and block is not region.last:
            edit.add_jump(target, jump.op, list(map(copied, jump.args)), lambda phi: copied(phi.input_from(block)))

    def clone_nodes(source: Region) -> None:
        for node in source:
            if isinstance(node, Block):
                clone_block(node)
            elif isinstance(node, If):
                new_if = builder.begin_if(copied(node.condition), node.hint)
                clone_nodes(node.then)
                builder.begin_else(new_if)
                clone_nodes(node.orelse)
                builder.end(new_if)
            else:
                new_loop = builder.begin_loop(node.hint, node.factor)
                clone_nodes(node.body)
                builder.end(new_loop)

    clone_nodes(region)
    # The phis go in last: a loop's inputs exist only now, and until now the edges were still changing.
    order = {block: index for index, block in enumerate(ends)}
    for phi, copy, block in phis:
        block.add_phi(copy)
        for source, value in sorted(phi.inputs(), key=lambda pair: order[pair[0]]):
            copy.add_input(ends[source], copied(value))


def clone_module(module: Module) -> Module:
    """Returns a canonical copy: the order of its edges, phi inputs and use lists follows from its text alone."""
    variables = [variable.copy() for variable in module.variables]
    values: dict[Value, Value] = dict(zip(module.variables, variables, strict=True))
    callees = {name: _clone_function(function, values) for name, function in module.callees.items()}
    return Module(module.stage, _clone_function(module.entry, values), callees, variables, module.workgroup_size)


def _clone_function(function: Function, values: dict[Value, Value]) -> Function:
    copy = Function(function.name, [param.type for param in function.params], function.result_types)
    copy.variables = [variable.copy() for variable in function.variables]
    values.update(zip([*function.params, *function.variables], [*copy.params, *copy.variables], strict=True))
    builder = Builder(copy.body.first)
    clone_region(function.body, builder, values)
    if jump := function.body.last.jump:
        builder.jump(ops.RETURN, [values.get(value, value) for value in jump.args])
    return copy
