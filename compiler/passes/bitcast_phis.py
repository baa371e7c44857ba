"""Rebuilds a web of phis in the type that its values really have, as LLVM's `optimizeBitCastFromPhi` does.

    %i = bitcast %x
    %p = phi %i, %q ...       ->      %p = phi %x, %q ...
    %y = bitcast %p                   (%y is %p)

A web is the phis that are connected to each other. Rewriting only the cast that triggered the fold leaves the old web
alive for the other casts, each of which then makes a copy of its own.
"""

from ..ir import Builder, Const, Function, Instr, Phi, Type, Value, const_bits, ops, undef
from ..ir.memory import is_plain_access
from ..knobs import Knob
from ..runner import Context, function_pass

SCOPE = Knob(
    "bitcast_phis.scope",
    "web",
    "Rewrite every back-cast and store of the web, or only the cast that triggered the fold.",
    ("web", "trigger"),
)


@function_pass(SCOPE)
def bitcast_phis(function: Function, context: Context) -> None:
    """Remove bitcasts into and out of webs of phis, and those next to loads and stores."""
    refused: set[tuple[Phi, Type]] = set()
    casts = [instr for block in function.body.blocks() for instr in block.instrs() if _is_number_cast(instr)]
    for cast in casts:
        context.fired(_retype_stores(cast))
        if not cast.is_used:
            continue
        source, type = cast.args[0].instr, cast.result.type
        if source is not None and _is_plain_load(source) and all(_casts_to(user, type) for user in source.result.uses):
            users = list(source.result.uses)
            value = _retype_load(source, type)
            for user in users:
                user.replace_with(value)
            context.fired()
        elif isinstance(source, Phi) and (source, type) not in refused:
            whole = context.knobs[SCOPE] == "web"
            web = _collect(source, through_users=whole)
            if reason := _bad_input(web, type) or (whole and _bad_user(web, type)):
                context.refused(reason)
                refused.update((phi, type) for phi in (web if whole else [source]))
            else:
                _rebuild(web, type, None if whole else cast)
                context.fired()


def _is_number_cast(instr: Instr) -> bool:
    return instr.op is ops.BITCAST and {instr.args[0].type.kind, instr.result.type.kind} == {"int", "float"}


def _casts_to(instr: Instr, type: Type) -> bool:
    return instr.op is ops.BITCAST and instr.result.type is type


def _is_plain_load(instr: Instr) -> bool:
    return instr.op is ops.LOAD and is_plain_access(instr)


def _is_plain_store(instr: Instr) -> bool:
    """Returns whether it is a plain store. The address is a pointer, so a number can only be the stored value."""
    return instr.op is ops.STORE and is_plain_access(instr)


def _retype_stores(cast: Instr) -> int:
    stores = list(filter(_is_plain_store, cast.result.uses))
    for store in stores:
        store.set_arg(1, cast.args[0])
    return len(stores)


def _retype_load(load: Instr, type: Type) -> Value:
    builder = Builder.at(load)
    value = builder.load(type, load.args[0], load.attrs["offset"])
    load.replace_with(builder.bitcast(value, load.result.type))
    return value


def _collect(start: Phi, through_users: bool) -> list[Phi]:
    web, seen = [start], {start}
    for phi in web:  # grows as it goes
        for neighbour in [arg.instr for arg in phi.args] + list(phi.result.uses if through_users else ()):
            if isinstance(neighbour, Phi) and neighbour not in seen:
                seen.add(neighbour)
                web.append(neighbour)
    return web


def _bad_input(web: list[Phi], type: Type) -> str | None:
    for value in (arg for phi in web for arg in phi.args if not arg.is_literal):
        maker = value.instr
        is_cast = maker is not None and maker.op is ops.BITCAST and maker.args[0].type is type
        is_own_load = maker is not None and _is_plain_load(maker) and len(value.uses) == 1
        if not (isinstance(maker, Phi) or is_cast or is_own_load):
            return "an input is not a constant, a cast or a load with one user"
    return None


def _bad_user(web: list[Phi], type: Type) -> str | None:
    """Returns why a user prevents the fold, if one does: the old web would survive beside the new one."""
    for user in (user for phi in web for user in phi.result.uses):
        if not (isinstance(user, Phi) or _casts_to(user, type) or _is_plain_store(user)):
            return "a user is not a back-cast or a plain store"
    return None


def _rebuild(web: list[Phi], type: Type, trigger: Instr | None) -> None:
    twins = {phi.result: phi.block.add_phi(Phi(type)) for phi in web}
    for phi in web:
        for index, source in enumerate(phi.sources):
            value = phi.args[index]  # read late: retyping a load changes it
            twins[phi.result].add_input(source, twins[value].result if value in twins else _before_cast(value, type))
    if trigger is not None:
        trigger.replace_with(twins[trigger.args[0]].result)
        return
    for phi in web:
        for user in list(phi.result.uses):
            if user.op is ops.BITCAST:
                user.replace_with(twins[phi.result].result)
            elif user.op is ops.STORE:
                user.set_arg(1, twins[phi.result].result)
    for phi in web:
        phi.remove()


def _before_cast(value: Value, type: Type) -> Value:
    if value.instr is None:
        return const_bits(type, value.bits) if isinstance(value, Const) else undef(type)
    return value.instr.args[0] if value.instr.op is ops.BITCAST else _retype_load(value.instr, type)
