"""The `--fail-on` rules: `lost`, `failed>3`, `spills>0`, `cycles>0.5%`.

A rule about a metric fires when its total over all shared programs gets worse by more than the limit.
This module does not import Polars, so that a misspelt rule is refused before any work is done.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from ..support.errors import UserError, unknown_name
from .metrics import SPILL_METRICS, MetricTable, builtin_metrics
from .wording import count_of, number, signed_percent

if TYPE_CHECKING:
    from .comparison import Comparison

# Each event, with how to count its programs and how to say so.
_EVENTS: dict[str, tuple[Callable[["Comparison"], int], str]] = {
    "lost": (lambda comparison: comparison.lost.height, "LOST"),
    "gained": (lambda comparison: comparison.gained.height, "GAINED"),
    "miscompiled": (lambda comparison: comparison.miscompiled.height, "miscompiled"),
    "failed": (lambda comparison: int(comparison.failures["new"].sum()), "newly failing"),
    "spilling": (lambda comparison: comparison.started_spilling.height, "started to spill"),
    "hurt": (lambda comparison: comparison.hurt_count, "HURT"),
    "changed": (lambda comparison: int(comparison.is_affected.sum()) + comparison.code_changed.height, "changed"),
}
_RULE = re.compile(r"(?P<name>[^<>=]+?)\s*(?:(?P<sign>>=?)\s*\+?(?P<limit>[0-9]*\.?[0-9]+)\s*(?P<percent>%)?)?")


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    """An event, or a metric by any spelling."""
    limit: Fraction = Fraction(0)
    percent: bool = False
    inclusive: bool = False

    @property
    def is_event(self) -> bool:
        return self.name in _EVENTS

    def check(self, comparison: "Comparison") -> str | None:
        """Why the rule fires, or None. A metric that this comparison lacks does not fire it."""
        if self.is_event:
            count_programs, event = _EVENTS[self.name]
            count = count_programs(comparison)
            whole = comparison.shared_count + comparison.lost.height
            return f"{count_of(count, 'program')} {event}" if self._exceeded(count, whole) else None
        if not comparison.shared_count:
            return "no program compiled on both sides, so nothing could be checked"
        causes = []
        for name in self.metrics(comparison):
            change = comparison.summarise(name)
            if self._exceeded(change.worsening, abs(change.before)):
                totals = f"{number(change.before)} -> {number(change.after)}"
                causes.append(f"{name} got worse: {totals} ({signed_percent(change.before, change.after)})")
        return "; ".join(causes) or None

    def metrics(self, comparison: "Comparison") -> list[str]:
        """What the rule watches here. `spills` stands for AMD's two spill counts where there is no other."""
        try:
            return [comparison.choose_metric(self.name)]
        except UserError:
            is_spills = comparison.table[self.name].name == "spills"
            return [name for name in SPILL_METRICS if is_spills and name in comparison.common_metrics]

    def _exceeded(self, amount: float, whole: float) -> bool:
        limit = self.limit * Fraction(whole) / 100 if self.percent else self.limit
        exceeds = operator.ge if self.inclusive and (amount > 0 or not self.percent) else operator.gt
        return bool(exceeds(Fraction(amount), limit))


def parse_rule(text: str, table: MetricTable | None = None) -> Rule:
    match = _RULE.fullmatch(text.strip())
    if not match:
        raise UserError(
            f"cannot read the rule '{text}'. Give an event ({', '.join(_EVENTS)}), or a metric and by how much it "
            "may get worse, such as 'spills>0' or 'cycles>0.5%'."
        )
    name = match["name"].casefold() if match["name"].casefold() in _EVENTS else match["name"]
    if match["sign"]:
        return Rule(text, name, Fraction(match["limit"]), bool(match["percent"]), match["sign"] == ">=")
    if name in _EVENTS:
        return Rule(text, name)
    table = table or builtin_metrics()
    if table[name] in table:
        raise UserError(f"the rule '{text}' needs a limit, such as '{text}>0'. Quote it, or the shell takes the '>'.")
    raise unknown_name("rule", name, _EVENTS)


def check_rules(rules: Sequence[Rule], comparisons: Sequence["Comparison"]) -> list[str]:
    """A message for each rule that fires on each target. A rule that could never fire is an error."""
    messages = []
    for rule in rules:
        watches_something = any(rule.metrics(each) or not each.shared_count for each in comparisons)
        if not rule.is_event and comparisons and not watches_something:
            names = {name for comparison in comparisons for name in comparison.common_metrics}
            raise UserError(f"--fail-on '{rule.text}': {unknown_name('metric', rule.name, names)}")
        for comparison in comparisons:
            if cause := rule.check(comparison):
                target = f" on {comparison.target}" if len(comparisons) > 1 else ""
                messages.append(f"--fail-on '{rule.text}'{target}: {cause}")
    return messages
