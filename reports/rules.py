"""The `--fail-on` rules: `lost`, `failed>3`, `spills>0`, `cycles>0.5%`.

A rule about a metric fires when its total over all shared programs gets worse by more than the limit.
This module does not import Polars, so that a misspelt rule is refused before any work is done.
"""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from ..support.errors import InputError, UserError, unknown_name
from .compile_time.verdict import verdict_sentence
from .metrics import SPILL_METRICS, MetricTable, builtin_metrics
from .wording import count_of, number, signed_percent

if TYPE_CHECKING:
    from .comparison import Comparison
    from .compile_time.analysis import CompileTime
    from .measurements import Measurements


class Event(NamedTuple):
    shaders: Callable[["Comparison"], Iterable[str]]
    """The shader of each program that it happened to."""
    words: str
    meaning: str


def _hurt(comparison: "Comparison") -> Iterable[str]:
    rows = (change.rows.filter(helped=False) for change in comparison.metrics.values())
    return comparison.shaders["shader"].gather(list({pair for each in rows for pair in each["pair"]}))


def _changed(comparison: "Comparison") -> Iterable[str]:
    return [*comparison.shaders["shader"].filter(comparison.is_affected), *comparison.code_changed["shader"]]


EVENTS = {
    "lost": Event(lambda each: each.lost["shader"], "LOST", "A program is LOST"),
    "gained": Event(lambda each: each.gained["shader"], "GAINED", "A program is GAINED"),
    "miscompiled": Event(
        lambda each: each.miscompiled["shader"], "miscompiled", "A program is miscompiled, even if it was so before"
    ),
    "newly-miscompiled": Event(
        lambda each: each.newly_miscompiled["shader"],
        "miscompiled",
        "The change miscompiles a program that was not so before",
    ),
    "failed": Event(
        lambda each: each.failures.filter("new")["shader"],
        "newly failing",
        "A program or file newly fails, times out or is unsupported",
    ),
    "spilling": Event(
        lambda each: each.started_spilling["shader"],
        "started to spill",
        "A program starts to spill, even if the total falls",
    ),
    "hurt": Event(_hurt, "HURT", "A program is HURT in any metric"),
    "changed": Event(_changed, "changed", "A program changes in any metric, or in its code"),
}
COMPILE_TIME = "compile-time"
_VERIFIED_EVENTS = ("miscompiled", "newly-miscompiled")
_RULE = re.compile(r"(?P<name>[^<>=]+?)\s*(?:(?P<sign>>=?)\s*\+?(?P<limit>[0-9]*\.?[0-9]+)\s*(?P<percent>%)?)?")


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    """An event, COMPILE_TIME, or a metric by any spelling."""
    limit: Fraction = Fraction(0)
    percent: bool = False
    inclusive: bool = False

    @property
    def is_event(self) -> bool:
        return self.name in EVENTS

    def check(self, comparison: "Comparison") -> str | None:
        """Returns why the rule fires, or None. A metric that this comparison lacks does not fire it."""
        if self.name == COMPILE_TIME:
            return self.check_time(comparison.compile_time)
        if self.is_event:
            count = len(list(EVENTS[self.name].shaders(comparison)))
            cause = self.check_count(count, comparison.shared_count + comparison.lost.height)
            if cause and self.name == "miscompiled" and (old := (~comparison.miscompiled["new"]).sum()):
                return f"{cause} ({old} before the change too, which 'newly-miscompiled' would pass)"
            return cause
        if not comparison.shared_count:
            return "no program compiled on both sides, so nothing could be checked"
        causes = []
        for name in self.metrics(comparison):
            change = comparison.summarise(name)
            if self._exceeded(change.worsening, abs(change.before)):
                totals = f"{number(change.before)} -> {number(change.after)}"
                causes.append(f"{name} got worse: {totals} ({signed_percent(change.before, change.after)})")
        return "; ".join(causes) or None

    def check_count(self, count: int, whole: int = 0) -> str | None:
        """Checks an event that happened to `count` of `whole` programs."""
        return f"{count_of(count, 'program')} {EVENTS[self.name].words}" if self._exceeded(count, whole) else None

    def check_time(self, result: "CompileTime | None") -> str | None:
        """Fires on a slowdown that is both measurable and over the limit, and where the budget could not tell."""
        if result is None:
            return "compile time has not been measured"
        if (total := result.total) is None:
            return f"compile time is {verdict_sentence(result)}. Give it a larger budget."
        if result.verdict == "slower" and self._exceeded(total.relative, 1):
            return f"compile time is {verdict_sentence(result)}"
        if not result.is_settled and total.high > self.limit / 100:
            return f"the budget was too small to rule out a slowdown of {total.high:.1%}. Give it a larger one."
        return None

    def metrics(self, comparison: "Comparison") -> list[str]:
        """Returns the metrics that the rule watches. `spills` may stand for AMD's two spill counts."""
        try:
            return [comparison.choose_metric(self.name)]
        except UserError:
            is_spills = comparison.table[self.name].name == "spills"
            return [name for name in SPILL_METRICS if is_spills and name in comparison.common_metrics]

    def _exceeded(self, amount: float, whole: float) -> bool:
        limit = self.limit * Fraction(whole) / 100 if self.percent else self.limit
        exceeds = operator.ge if self.inclusive and (amount > 0 or not self.percent) else operator.gt
        return bool(exceeds(Fraction(amount), limit))


def parse_rule(text: str, table: MetricTable | None = None, *, timed: bool = False) -> Rule:
    """Reads a rule. One about compile time is refused unless the caller has `timed` comparisons."""
    match = _RULE.fullmatch(text.strip())
    if not match:
        raise InputError(
            f"cannot read the rule '{text}'. Give an event ({', '.join(EVENTS)}), or a metric and by how much it "
            "may get worse, such as 'spills>0' or 'cycles>0.5%'."
        )
    name = match["name"].casefold() if match["name"].casefold() in EVENTS else match["name"]
    if name.casefold().replace("_", "-") == COMPILE_TIME:
        if not timed:
            raise InputError(f"the rule '{text}' is only for `compare` and `review`, which can time both compilers")
        if match["sign"] and not match["percent"]:
            raise InputError(f"the rule '{text}' needs a percentage, such as '{COMPILE_TIME}>2%'")
        return Rule(text, COMPILE_TIME, Fraction(match["limit"] or 0), True, match["sign"] == ">=")
    if match["sign"]:
        return Rule(text, name, Fraction(match["limit"]), bool(match["percent"]), match["sign"] == ">=")
    if name in EVENTS:
        return Rule(text, name)
    table = table or builtin_metrics()
    if table[name] in table:
        raise InputError(f"the rule '{text}' needs a limit, such as '{text}>0'. Quote it, or the shell takes the '>'.")
    raise unknown_name("rule", name, [*EVENTS, COMPILE_TIME])


def check_rules(rules: Sequence[Rule], comparisons: Sequence["Comparison"]) -> list[str]:
    """Returns a message for each rule that fires on each target. A rule that could never fire is an error."""
    messages = []
    for rule in rules:
        watches_something = any(rule.metrics(each) or not each.shared_count for each in comparisons)
        if not rule.is_event and rule.name != COMPILE_TIME and comparisons and not watches_something:
            names = {name for comparison in comparisons for name in comparison.common_metrics}
            raise InputError(f"--fail-on '{rule.text}': {unknown_name('metric', rule.name, names)}")
        for comparison in comparisons:
            if cause := rule.check(comparison) or _unchecked(rule, comparison):
                target = f" on {comparison.target}" if len(comparisons) > 1 else ""
                messages.append(f"--fail-on '{rule.text}'{target}: {cause}")
    return messages


def _unchecked(rule: Rule, comparison: "Comparison") -> str | None:
    """Returns why a gate must not pass: programs that it is meant to cover could not be judged."""
    if rule.name in _VERIFIED_EVENTS and (count := comparison.unverified.height):
        return f"{count_of(count, 'changed program')} could not be verified"
    if rule.name == "newly-miscompiled" and (
        count := comparison.miscompiled.filter("new").height - comparison.newly_miscompiled.height
    ):
        return f"{count_of(count, 'program')} miscompiled in shaders that were edited or added, perhaps by the change"
    return None


def why_idle(rule: Rule, side: "Measurements", table: MetricTable) -> str | None:
    """Returns why a rule cannot fire on measurements like these, or None if it can."""
    if rule.name in _VERIFIED_EVENTS:
        has_verdicts = side.frame["verified"].count() or (side.frame["status"] == "miscompiled").any()
        return None if side.verifies or has_verdicts else "nothing verifies these programs"
    if rule.name == "spilling" or table[rule.name].name == "spills":
        return None if set(SPILL_METRICS) & set(side.metrics) else "no spills are reported"
    is_reported = rule.is_event or rule.name in side.metrics or table[rule.name].name in side.metrics
    return None if is_reported else "that metric is not reported"


def idle_gates(rules: Sequence[Rule], comparisons: Sequence["Comparison"]) -> list[str]:
    """Returns a warning for each event that cannot happen here. `check_rules` refuses a metric that is missing."""
    reasons = {
        rule: [why_idle(rule, each.after, each.table) for each in comparisons] for rule in rules if rule.is_event
    }
    idle = {rule.text: why[0] for rule, why in reasons.items() if why and all(why)}
    return [f"--fail-on '{text}' cannot fire, since {why}." for text, why in idle.items()]
