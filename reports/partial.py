"""Words a comparison that is still being measured."""

from .comparison import Comparison
from .wording import count_of


def partial_summary(comparison: Comparison, shaders: int) -> str | None:
    """Counts the programs helped and HURT so far. It gives no totals, since these shaders are no fair sample."""
    if not (compared := len({*comparison.shaders["shader"], *comparison.lost["shader"], *comparison.gained["shader"]})):
        return None
    one_sided = {"LOST": comparison.lost.height, "GAINED": comparison.gained.height}
    findings = [f"{count_of(count, 'program')} {word}" for word, count in one_sided.items() if count]
    changed = [(name, change) for name, change in comparison.metrics.items() if change.affected]
    findings += [f"{name} {change.helped.count} helped, {change.hurt.count} HURT" for name, change in changed[:3]]
    heading = f"PARTIAL, {compared} of {shaders} shaders on {comparison.target}, not verified"
    return f"{heading}: {'; '.join(findings) or 'no change'}"
