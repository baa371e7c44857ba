"""Generates functions with arbitrary reducible control flow, whose result depends on the whole path taken.

Forward edges are random. Back edges lead to dominators, which keeps the graph reducible, and burn fuel, which makes
every run end.
"""

import random

FUEL = 12


def generate(name, seed, size):
    rng = random.Random(seed)
    forward = _forward_edges(rng, size)
    dominators = {0: [0]}
    for block in range(1, size):
        chains = [dominators[source] for source in range(block) if block in forward[source]]
        dominators[block] = [other for other in chains[0] if all(other in chain for chain in chains)] + [block]
    back = {block: rng.choice(dominators[block]) for block in range(size) if forward[block] and rng.random() < 0.3}

    arrivals = {block: [] for block in range(size)}
    arrivals[0].append(("entry", "%a", str(FUEL)))
    for block in range(size):
        state = f"%out{block}", f"%left{block}"
        if block in back:
            arrivals[back[block]].append((f"b{block}", *state))
        for target in forward[block]:
            arrivals[target].append((f"onward{block}" if block in back else f"b{block}", *state))

    lines = [f"define i64 @{name}(i64 %a, i64 %b, i64 %c) {{", "entry:", "br label %b0"]
    order = list(range(size))
    rng.shuffle(order)  # the text may have its blocks in any order
    for block in order:
        lines += _body(rng, block, arrivals[block], dominators[block][:-1], block in back)
        if block in back:
            lines += [
                f"%wants{block} = icmp ult i8 %byte{block}, 150",
                f"%may{block} = icmp sgt i32 %left{block}, 0",
                f"%again{block} = and i1 %wants{block}, %may{block}",
                f"br i1 %again{block}, label %b{back[block]}, label %onward{block}",
                f"onward{block}:",
            ]
        lines += _exit(rng, block, forward[block])
    return "\n".join([*lines, "}", ""])


def _forward_edges(rng, size):
    edges = {block: [] for block in range(size)}
    for block in range(1, size):
        edges[rng.randrange(max(block - 3, 0), block)].append(block)
    for block in range(size - 1):
        reach = min(block + rng.choice((2, 4, size)), size - 1)
        edges[block] += [rng.randint(block + 1, reach) for _ in range(rng.choice((0, 1, 1, 1, 1, 3)))]
        rng.shuffle(edges[block])
    return edges


def _body(rng, block, arrivals, dominators, burns_fuel):
    earlier = rng.choice(["%b", "%c", *(f"%{kind}{other}" for other in dominators for kind in ("in", "out"))])
    return [
        f"b{block}:",
        f"%in{block} = phi i64 " + ", ".join(f"[ {value}, %{source} ]" for source, value, _ in arrivals),
        f"%fuel{block} = phi i32 " + ", ".join(f"[ {fuel}, %{source} ]" for source, _, fuel in arrivals),
        f"%left{block} = sub i32 %fuel{block}, {int(burns_fuel)}",
        f"%scaled{block} = mul i64 %in{block}, {rng.getrandbits(61) * 2 + 1}",
        f"%mixed{block} = add i64 %scaled{block}, {earlier}",
        f"%top{block} = lshr i64 %mixed{block}, 40",
        f"%out{block} = xor i64 %mixed{block}, %top{block}",
        f"%byte{block} = trunc i64 %top{block} to i8",
    ]


def _exit(rng, block, targets):
    labels = [f"label %b{target}" for target in targets]
    if len(targets) < 2:
        return [f"br {labels[0]}" if labels else f"ret i64 %out{block}"]
    lines = [f"%pick{block} = urem i8 %byte{block}, {len(targets) + (len(targets) > 2)}"]
    selector = str(rng.randrange(2)) if rng.random() < 0.08 else f"%pick{block}"
    if len(targets) == 2:
        return [*lines, f"%test{block} = icmp eq i8 {selector}, 0", f"br i1 %test{block}, {labels[0]}, {labels[1]}"]
    cases = " ".join(f"i8 {value}, {label}" for value, label in enumerate(labels[1:]))
    return [*lines, f"switch i8 {selector}, {labels[0]} [ {cases} ]"]
