"""The values that use cases take and return. Rows are detached copies, as they were when they were read."""

from ..toolchains import Knob, Measurement
from ..tracker.comparisons import MetricSummary, Summary
from ..tracker.git import WORKTREE, Revision
from ..tracker.history.lines import Step
from ..tracker.history.regression_search import BROKEN
from ..tracker.history.regressions import note_heading
from ..tracker.history.shader_history import ProgramChange, ShaderStep
from ..tracker.queue.status import BatchProgress
from ..tracker.run_metadata import compile_time
from ..tracker.runs import short_sha, side_name
from ..tracker.storage.schema import Commit, Experiment, Regression, RegressionState, Review, Run, RunState, Task, Token

__all__ = [
    "BROKEN",
    "WORKTREE",
    "BatchProgress",
    "Commit",
    "Experiment",
    "Knob",
    "Measurement",
    "MetricSummary",
    "ProgramChange",
    "Regression",
    "RegressionState",
    "Review",
    "Revision",
    "Run",
    "RunState",
    "ShaderStep",
    "Step",
    "Summary",
    "Task",
    "Token",
    "compile_time",
    "note_heading",
    "short_sha",
    "side_name",
]
