"""The one comparison that the terminal, Markdown, JSON, the gates and the dashboard all read.

A program counts as compiled when its status is `ok`, so a miscompiled one is LOST and enters no total.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from ..support.errors import unknown_name
from .assessment import OTHER_VARIANTS, Assessment, assess
from .compile_time.analysis import CompileTime
from .matching import match_names
from .measurements import KEY, Measurements, telling_columns
from .metrics import SPILL_METRICS, MetricTable, builtin_metrics, normalise
from .statistics import MetricChange, summarise
from .wording import count_of

# The columns that name a program in every frame below. `measurements.describe` turns them into text.
PROGRAM = (*KEY, "label")

_OK = pl.col("status") == "ok"


@dataclass(frozen=True)
class SetAside:
    """Shaders whose programs are neither helped, HURT, LOST nor GAINED."""

    edited: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Those that a partial side did not measure."""

    @property
    def shaders(self) -> list[str]:
        return [*self.edited, *self.added, *self.removed, *self.left_out]


class Comparison:
    """Two sides, with their programs paired by key. Everything past the pairing is computed on first use."""

    def __init__(
        self,
        before: Measurements,
        after: Measurements,
        table: MetricTable | None = None,
        censor: Callable[[], "Comparison | None"] = lambda: None,
    ) -> None:
        """`censor` compares the same sides without the text of private shaders, or returns None if there are none."""
        self.before, self.after, self._censor = before, after, censor
        self.table = table or builtin_metrics()
        self.set_aside = _set_aside(before, after)
        self.compile_time: CompileTime | None = None
        self._chosen_metrics: Sequence[str] | None = None
        self._keep: pl.Expr | None = None
        self._pair()
        if not self.shared_count and self.set_aside == SetAside() and (matched := match_names(before, after)):
            self.before, self.after = matched
            self._pair()

    def _pair(self) -> None:
        aside = self.set_aside.shaders
        self._old, self._new = (
            self.selected(side.frame.filter(~pl.col("shader").is_in(aside)) if aside else side.frame)
            for side in (self.before, self.after)
        )
        # One target may be compared with another.
        several_targets = len(self.before.targets) > 1 or len(self.after.targets) > 1
        frames = [self.before.frame, self.after.frame]
        self._key = telling_columns(frames, KEY if several_targets else KEY[:-1])
        # Only our own logs name the entry point.
        if any(frame["entry"].count() == 0 for frame in frames) and all(
            frame["entry"].drop_nulls().n_unique() <= 1 for frame in frames
        ):
            self._key = [column for column in self._key if column != "entry"]
        self._pairs = _pairs(self._old, self._new, self._key).with_row_index("pair")

    def selected(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows of a side's frame that this comparison was narrowed to."""
        return frame if self._keep is None else frame.filter(self._keep)

    def narrowed(self, keep: pl.Expr | None = None, metrics: Sequence[str] | None = None) -> "Comparison":
        """Returns this comparison for only the programs that `keep` selects, and only these metrics."""
        narrowed = self._copy()
        if metrics is not None:
            narrowed._chosen_metrics = metrics
        if keep is not None:
            narrowed._keep = keep if self._keep is None else self._keep & keep
            narrowed._pair()
        return narrowed

    def in_units(self, metric: str, size: int) -> "Comparison":
        """Returns this comparison with a metric counted in whole units of this size."""

        def converted(frame: pl.DataFrame) -> pl.DataFrame:
            return frame.with_columns(pl.col(metric) // size) if metric in frame else frame

        other = self._copy()
        other.before, other.after = (replace(side, frame=converted(side.frame)) for side in (self.before, self.after))
        other._old, other._new = converted(self._old), converted(self._new)
        return other

    def postable(self) -> "Comparison":
        """Returns this comparison without what compilers said of private shaders, narrowed as this one is."""
        if (other := self._censor()) is None:
            return self
        metrics = self._chosen_metrics and [name for name in self._chosen_metrics if name in other.common_metrics]
        return other.narrowed(self._keep, metrics).timed(self.compile_time)

    def timed(self, compile_time: CompileTime | None) -> "Comparison":
        """Returns this comparison with a verdict on compile time."""
        other = copy.copy(self)
        other.compile_time = compile_time
        return other

    def _copy(self) -> "Comparison":
        other = copy.copy(self)
        for name, member in vars(Comparison).items():
            if isinstance(member, cached_property):
                vars(other).pop(name, None)
        return other

    @property
    def target(self) -> str | None:
        """The target, where both sides have the same single one."""
        targets = {*self.before.targets, *self.after.targets}
        return targets.pop() if len(targets) == 1 else None

    @cached_property
    def different_targets(self) -> tuple[str, str] | None:
        """The before side's target and the after side's, where each has one and they differ."""
        old, new = self.before.targets, self.after.targets
        return (old[0], new[0]) if len(old) == len(new) == 1 and old != new else None

    @property
    def shared_count(self) -> int:
        return self._pairs.height

    @cached_property
    def shared(self) -> pl.DataFrame:
        """The PROGRAM columns of what both sides compiled, in the before side's order."""
        return self._old.select(PROGRAM)[self._pairs["old"]]

    @property
    def shaders(self) -> pl.DataFrame:
        """The `shader` column of `shared`, without the cost of the others."""
        return self._old.select("shader")[self._pairs["old"]]

    @property
    def unpaired_shaders(self) -> pl.Series:
        """The shaders that were set aside, or that have a program in no pair. Some come more than once."""
        unpaired = [
            frame["shader"].filter(pl.repeat(True, frame.height, eager=True).scatter(self._pairs[side], False))
            for side, frame in (("old", self._old), ("new", self._new))
        ]
        return pl.concat([*unpaired, pl.Series("shader", self.set_aside.shaders, pl.String)])

    def programs(self, pairs: pl.Series) -> pl.DataFrame:
        """Returns these rows of `shared`."""
        return self._old.select(PROGRAM)[self._pairs["old"].gather(pairs)]

    def values(self, column: str, among: pl.Series | None = None) -> pl.DataFrame:
        """Returns `pair`, `before` and `after` of a metric or field, null where a side lacks it.

        There is a row for each row of `shared`, or for each where `among` is true.
        """
        pairs = self._pairs if among is None else self._pairs.filter(among)
        sides = [
            frame[column].gather(rows) if column in frame else pl.repeat(None, len(rows), eager=True)
            for frame, rows in ((self._old, pairs["old"]), (self._new, pairs["new"]))
        ]
        if all(side.dtype != pl.String for side in sides):
            dtype = pl.Float64 if any(side.dtype.is_float() for side in sides) else pl.Int64
            sides = [side if side.dtype == dtype else side.cast(dtype) for side in sides]
        return pl.DataFrame({"pair": pairs["pair"], "before": sides[0], "after": sides[1]})

    @cached_property
    def common_metrics(self) -> list[str]:
        """The metrics that both sides have, in the before side's order."""
        in_after = self.after.metrics
        return [name for name in self.before.metrics if name in in_after]

    @cached_property
    def metrics(self) -> dict[str, MetricChange]:
        """Each common metric, or each that `narrowed` chose, over all shared programs."""
        names = self.common_metrics if self._chosen_metrics is None else self._chosen_metrics
        return {name: self.summarise(name) for name in names}

    def choose_metric(self, spelling: str, among: Sequence[str] | None = None) -> str:
        """Returns the common metric that a user means, or raises an error with a suggestion."""
        names = self.common_metrics if among is None else among
        spelled = {normalise(spelled): name for name, spelled in self.before.spellings.items()}
        for candidate in (spelling, spelled.get(normalise(spelling), spelling), self.table[spelling].name):
            if candidate in names:
                return candidate
        raise unknown_name("metric", spelling, set(names))

    def summarise(self, metric: str, among: pl.Series | None = None) -> MetricChange:
        """Summarises one metric over the rows of `shared` where `among` is true."""
        return summarise(self.table[metric], self.values(metric, among))

    def differs(self, columns: Sequence[str]) -> pl.Series:
        """Says for each row of `shared` whether any of these columns has different values on the two sides."""
        differs = pl.repeat(False, self.shared_count, eager=True)
        for column in columns:
            if all(column in frame and frame[column].null_count() < frame.height for frame in (self._old, self._new)):
                values = self.values(column)
                differs |= (values["before"] != values["after"]).fill_null(False)
        return differs

    @cached_property
    def is_affected(self) -> pl.Series:
        """For each row of `shared`, whether any metric changed."""
        return self.changed_in(list(self.metrics))

    def changed_in(self, metrics: Sequence[str]) -> pl.Series:
        """Says for each row of `shared` whether any of these members of `metrics` changed."""
        changed = pl.repeat(False, self.shared_count, eager=True)
        for name in metrics:
            changed.scatter(self.metrics[name].rows["pair"], True)
        return changed

    @cached_property
    def affected(self) -> pl.DataFrame:
        """The programs with a changed metric: PROGRAM, and `X_before` and `X_after` of `code_hash` and each metric."""
        columns = [
            self.values(column)[side].filter(self.is_affected).alias(f"{column}_{side}")
            for column in ("code_hash", *self.metrics)
            for side in ("before", "after")
        ]
        return self.programs(self.is_affected.arg_true()).hstack(columns)

    def changes(self, metric: str) -> pl.DataFrame:
        """Returns the programs in which one metric changed: PROGRAM, `before`, `after` and `helped`."""
        rows = self.metrics[metric].rows
        return self.programs(rows["pair"]).hstack(rows.drop("pair"))

    @cached_property
    def code_changed(self) -> pl.DataFrame:
        """The programs whose code hash changed while every metric stayed the same."""
        changed = self.differs(["code_hash"]) & ~self.is_affected
        if changed.any():
            changed &= ~self.differs([name for name in self.common_metrics if name not in self.metrics])
        return self.programs(changed.arg_true())

    @cached_property
    def started_spilling(self) -> pl.DataFrame:
        """The programs in which a spill count left zero: PROGRAM, `metric` and `after`."""
        frames = [self._old.select(PROGRAM).clear().with_columns(metric=pl.lit(""), after=pl.lit(0, pl.Int64))]
        for name in SPILL_METRICS:
            if name in self.common_metrics:
                started = self.values(name).filter(pl.col("before") == 0, pl.col("after") > 0)
                frames.append(self.programs(started["pair"]).with_columns(metric=pl.lit(name), after=started["after"]))
        return pl.concat(frames, how="vertical_relaxed").unique(KEY, keep="first", maintain_order=True)

    @cached_property
    def lost(self) -> pl.DataFrame:
        """What only the before side compiled: PROGRAM, and a `reason` where one is known."""
        return self._with_reasons(_unpaired(self._old, self._pairs["old"]), self.after.frame)

    @cached_property
    def gained(self) -> pl.DataFrame:
        """What only the after side compiled: PROGRAM, and the `reason` why the before side did not."""
        return self._with_reasons(_unpaired(self._new, self._pairs["new"]), self.before.frame)

    @cached_property
    def failures(self) -> pl.DataFrame:
        """The after side's programs that are not `ok`: PROGRAM, `status`, `error`, and whether that is `new`."""
        key = [*self._key, "status"]
        failures = self.selected(self.after.frame.select(*PROGRAM, "status", "error").filter(~_OK))
        known = self.before.frame.select(key).filter(~_OK).unique().with_columns(new=False)
        failures = failures.join(known, on=key, how="left", nulls_equal=True, maintain_order="left")
        return failures.with_columns(pl.col("new").fill_null(True))

    @property
    def miscompiled(self) -> pl.DataFrame:
        return self.failures.filter(pl.col("status") == "miscompiled")

    @cached_property
    def newly_miscompiled(self) -> pl.DataFrame:
        """The miscompiles that the change brings: the before side has the same shader, and did not miscompile it."""
        return self.miscompiled.filter("new", ~pl.col("shader").is_in(self.set_aside.shaders))

    @cached_property
    def changed_verdicts(self) -> pl.DataFrame:
        """The `shader` and `verified` of each program that the after side compiled to other code, or GAINED."""
        changed = self._pairs["new"].filter(self.differs(["code_hash", *self.common_metrics]))
        gained = (self._new["status"] == "ok").scatter(self._pairs["new"], False).arg_true()
        return self._new.select("shader", "verified")[pl.concat([changed, gained])]

    @property
    def unverified(self) -> pl.DataFrame:
        """The rows of `changed_verdicts` that should have a verdict, and have none."""
        if not self.after.verifies:
            return self._new.select("shader", "verified").clear()
        return self.changed_verdicts.filter(pl.col("verified").is_null())

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers, a sentence each."""
        notes = []
        for name, side, other in (("before", self.before, self.after), ("after", self.after, self.before)):
            notes += [f"{name}: {note}" for note in side.notes]
            if side.partial:
                notes.append(f"{name} is partial ({side.partial}).")
            if other.metrics and (alone := [metric for metric in side.metrics if metric not in other.metrics]):
                spelled = ", ".join(side.spellings.get(metric, metric) for metric in alone)
                notes.append(f"only {name} has these metrics, so they are not compared: {spelled}.")
        for why, shaders in vars(self.set_aside).items():
            if shaders:
                counted = count_of(len(shaders), "shader")
                notes.append(f"{counted} {why.replace('_', ' ')} and so not compared, such as {shaders[0]}.")
        if self.unverified.height:
            notes.append(f"not verified yet: {count_of(self.unverified.height, 'changed program')}.")
        if self.after.verifies and (count := int((self.changed_verdicts["verified"] == "inconclusive").sum())):
            notes.append(f"verification was inconclusive for {count_of(count, 'changed program')}.")
        return notes

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self)

    @property
    def verdict(self) -> str:
        """The assessment's sentence, under the name that JSON and the Python API give it."""
        return self.assessment.sentence

    def _with_reasons(self, programs: pl.DataFrame, side: pl.DataFrame) -> pl.DataFrame:
        """Explains the programs' absence from the other side, by the most specific row that it has."""
        if programs.is_empty():
            return programs.hstack([pl.Series("reason", [], pl.String)])
        other = side.select(*KEY, "status", "error").filter(pl.col("shader").is_in(programs["shader"].implode()))
        failures = other.filter(~_OK).with_columns(
            reason=pl.concat_str("status", "error", separator=": ", ignore_nulls=True)
        )
        without_variant = [column for column in self._key if column != "variant"]
        whole_shader = [column for column in self._key if column in ("shader", "target")]
        explanations = (
            (failures, self._key),
            (failures.filter(pl.col("variant").is_null()), without_variant),
            (failures.filter(pl.col("stage").is_null()), whole_shader),
            (other.filter(_OK).with_columns(reason=pl.lit(OTHER_VARIANTS)), without_variant),
        )
        reasons = [
            programs.join(
                rows.select(*key, "reason").unique(key, keep="first"),
                on=key,
                how="left",
                nulls_equal=True,
                maintain_order="left",
            )["reason"]
            for rows, key in explanations
        ]
        programs = programs.with_columns(reason=pl.coalesce(reasons))
        if self.different_targets:  # A target does not lose a variant that it never compiles, such as vega's SIMD8.
            is_offered = pl.col("variant").is_in(side.filter(_OK)["variant"].unique().implode(), nulls_equal=True)
            programs = programs.filter(pl.col("reason").ne_missing(OTHER_VARIANTS) | is_offered)
        return programs


def compare_by_target(before: Measurements, after: Measurements, table: MetricTable | None = None) -> list[Comparison]:
    """Returns a comparison for each target, since a total over two GPUs means nothing."""
    if len(before.targets) <= 1 and len(after.targets) <= 1:
        return [Comparison(before, after, table)]
    targets = dict.fromkeys(before.targets + after.targets)
    return [Comparison(before.on_target(target), after.on_target(target), table) for target in targets]


def _pairs(old: pl.DataFrame, new: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """Returns the row numbers, `old` and `new`, of each program that both sides compiled."""
    if old[key].equals(new[key]):  # As for most stored runs.
        rows = ((old["status"] == "ok") & (new["status"] == "ok")).arg_true()
        return pl.DataFrame({"old": rows, "new": rows})
    # Joining on hashes saves time and memory. The keys themselves then confirm each pair.
    left, right = (
        frame[key].hash_rows().to_frame("hash").with_row_index(name).filter(frame["status"] == "ok")
        for name, frame in (("old", old), ("new", new))
    )
    pairs = left.join(right, on="hash", maintain_order="left")["old", "new"]
    for column in key:
        same = old[column].gather(pairs["old"]).eq_missing(new[column].gather(pairs["new"]))
        pairs = pairs if same.all() else pairs.filter(same)
    return pairs


def _unpaired(frame: pl.DataFrame, paired_rows: pl.Series) -> pl.DataFrame:
    return frame.select(PROGRAM).filter((frame["status"] == "ok").scatter(paired_rows, False))


def _set_aside(before: Measurements, after: Measurements) -> SetAside:
    sides = [side.frame["shader", "shader_hash"] for side in (before, after)]
    hashed = [side["shader_hash"].count() > 0 for side in sides]
    if not (any(hashed) or before.partial or after.partial) or sides[0].equals(sides[1]):
        return SetAside()
    # Few shaders differ, and hashes find those far sooner than a join on names would.
    hashes = [side.hash_rows() for side in sides]
    differing = [
        side.filter(~own.is_in(other.implode())) for side, own, other in zip(sides, hashes, hashes[::-1], strict=True)
    ]
    suspects = pl.col("shader").is_in(pl.concat(differing)["shader"].implode())
    old, new = (
        side.filter(suspects).unique("shader", keep="first").rename({"shader_hash": name})
        for name, side in zip(("old", "new"), sides, strict=True)
    )
    old, new = old.with_columns(in_old=True), new.with_columns(in_new=True)
    shaders = old.join(new, on="shader", how="full", coalesce=True)

    def names(condition: pl.Expr) -> tuple[str, ...]:
        return tuple(shaders.filter(condition)["shader"].sort())

    only_old, only_new = pl.col("in_new").is_null(), pl.col("in_old").is_null()
    left_out = (only_old & bool(after.partial)) | (only_new & bool(before.partial))
    # Without hashes on both sides, a missing shader may be one that failed, so it stays LOST or GAINED.
    versioned = all(hashed)
    return SetAside(
        edited=names(pl.col("old") != pl.col("new")),
        added=names(only_new & ~left_out & versioned),
        removed=names(only_old & ~left_out & versioned),
        left_out=names(left_out),
    )
