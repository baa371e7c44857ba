"""A work order says what to compile, in a form that any host can carry out."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

from sqlalchemy.orm import Session

from ...toolchains import Configuration
from ..project import Tracker
from ..storage.blobs import value_hash
from ..storage.database import upsert
from ..storage.schema import BatchKind, Run, StoredOrder
from ..storage.scopes import new_scope
from .compilers import Compiler


@dataclass(frozen=True)
class WorkOrder:
    """What every job of a batch does with its shard: compile it under each configuration for each target."""

    compiler: Compiler
    fingerprint: str
    front_ends: dict[str, str]
    corpus: str
    verify: bool
    configurations: list[Configuration]
    targets: list[str]
    repeats: int = 1
    verifies: bool = False  # Whether the compiler could verify, if it were asked to.
    nonce: str | None = None  # Keeps requests apart where the fingerprint does not cover the whole compiler.
    part: str | None = None  # A blob that lists the only shaders to compile.
    emit: list[str] = field(default_factory=list)
    sweep: dict[str, Any] | None = None  # `knobs` and `highest`: to find the values up to that at which code changes.

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), compiler=Compiler(**fields["compiler"]))

    @property
    def scope(self) -> str:
        return new_scope(self.fingerprint) if self.compiler.sandbox else ""

    def inputs(self, configuration: int, target: str) -> str:
        """Returns the `Run.inputs` of the runs that this configuration and target serve."""
        compiler = (self.compiler.toolchain, self.nonce or self.fingerprint, self.front_ends, self.verify)
        return self.scope + value_hash(*compiler, self.corpus, self.configurations[configuration], target)


class Recompile(NamedTuple):
    """A request to compile some shaders of a finished run again."""

    kind: BatchKind
    order: WorkOrder
    shaders: Collection[str]

    @property
    def identity(self) -> str:
        return value_hash(self.kind, asdict(self.order), sorted(self.shaders))


def store_order(session: Session, order: WorkOrder) -> None:
    """Stores an order of one configuration and target, so that a run's programs can be compiled again later."""
    row = {"inputs": order.inputs(0, order.targets[0]), "work_order": asdict(order)}
    session.execute(upsert(session, StoredOrder).on_conflict_do_nothing(), row)


def order_of(tracker: Tracker, run: Run) -> WorkOrder | None:
    """Returns the order that a run was measured by, with today's time limit. An imported run has none."""
    with tracker.database.read() as session:
        if not (stored := session.get(StoredOrder, run.inputs) if run.inputs else None):
            return None
    order = WorkOrder.from_json(stored.work_order)
    return replace(order, repeats=1, compiler=replace(order.compiler, time_limit=tracker.settings.time_limit))


def trace_basis(order: WorkOrder, shader: str) -> str:
    """Returns the name of the memo that holds what this order's compiler emitted for a shader."""
    return value_hash(order.inputs(0, order.targets[0]), order.emit or [order.sweep, order.targets], shader)
