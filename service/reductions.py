"""Shrinks a shader that got worse, and writes the result up for a bug report."""

from collections.abc import Sequence
from pathlib import Path

from ..reports.reductions import REPORT_FILE, REPORT_HEADING, Reduction, Symptom, is_report_file, report_files
from ..support.errors import InputError
from ..tracker.explanations import find_shader
from ..tracker.privacy.audience import PrivateError, unrestricted
from ..tracker.privacy.public import PublicShaders, is_withheld
from ..tracker.queue.paired import get_paired, list_paired, paired_of, request_of
from ..tracker.queue.planning import Request
from ..tracker.reductions import check_symptom, reduction_of, reduction_request, subject_of, symptoms_in
from ..tracker.runs import check_done
from ..tracker.shaders import Selection
from ..tracker.storage.schema import Run, Task, TaskKind
from .comparisons import measure_sides
from .projects import Project
from .sides import parse_side, shader_names
from .tasks import Access, check_task, finish_task, start_task

__all__ = [
    "best_so_far",
    "check_output_folder",
    "continue_reduction",
    "files_of",
    "finish_reduction",
    "get_reduction",
    "is_public",
    "list_reductions",
    "reduce_between",
    "reductions_of",
    "start_reduction",
    "subject_of",
    "symptom_named",
    "symptoms_in",
    "title_of",
    "write_files",
]


def symptom_named(project: Project, name: str) -> Symptom:
    """Reads `lost`, `miscompiled`, or any spelling of a metric."""
    if name.casefold() == "lost":
        return Symptom("lost")
    if name.casefold() == "miscompiled":
        return Symptom("miscompiled")
    metric = project.metric_table[name]
    return Symptom("metric", metric.name, metric.higher_is_better)


def reduce_between(
    project: Project,
    before: str,
    after: str,
    shader: str,
    symptom: Symptom,
    budget: float,
    *,
    targets: Sequence[str] = (),
    build_dir: Path | None = None,
) -> Task:
    """Measures a shader on two sides, and starts to reduce it on the first target that shows the symptom."""
    sides = parse_side(project, before), parse_side(project, after)
    project.use_build_dir(build_dir, [side.revision for side in sides if isinstance(side, Request)])
    name = find_shader(shader, shader_names(project, sides))
    pairs = measure_sides(project, sides, targets, Selection([name]))
    old, new = next((pair for pair in pairs if symptom in symptoms_in(project, *pair, name)), pairs[0])
    return start_reduction(project, old, new, name, symptom, budget)


def start_reduction(project: Project, before: Run, after: Run, shader: str, symptom: Symptom, budget: float) -> Task:
    """Queues the reduction of a shader of two finished runs. Starting the same one again resumes it."""
    check_done([before, after])
    wanted = reduction_request(project, before, after, shader, symptom, budget)
    check_symptom(project, before, after, shader, symptom)
    return start_task(project, wanted, Access.REQUEST)


def continue_reduction(project: Project, task: Task, budget: float | None = None) -> Task:
    """Resumes a reduction. A budget counts what has been spent already."""
    return start_task(project, request_of(project, task, budget), Access.REQUEST)


def finish_reduction(project: Project, task: Task) -> Reduction:
    """Waits for a reduction, and returns its result."""
    check_task(finish_task(project, request_of(project, task)))
    reduction = best_so_far(project, task)
    assert reduction
    return reduction


def get_reduction(project: Project, reduction_id: int) -> Task:
    return get_paired(project, TaskKind.REDUCTION, reduction_id)


def list_reductions(project: Project, limit: int, offset: int = 0) -> list[Task]:
    return list_paired(project, TaskKind.REDUCTION, limit, offset)


def reductions_of(project: Project, before: Run, after: Run, shader: str) -> list[Task]:
    """Lists the reductions of one shader between two runs, latest first."""
    return [task for task in paired_of(project, TaskKind.REDUCTION, before, after) if subject_of(task)[0] == shader]


def title_of(task: Task) -> str:
    shader, symptom = subject_of(task)
    return f"Reduction of {shader}, {symptom}"


def is_public(project: Project, task: Task) -> bool:
    """Returns whether a reduction may be posted, which it may if its shader may."""
    return PublicShaders(project).of_run(task.runs[1])(subject_of(task)[0])


def best_so_far(project: Project, task: Task) -> Reduction | None:
    """Returns what a reduction has found, or None until it has compiled the original. Raises PrivateError."""
    if is_withheld(task.runs[1], subject_of(task)[0]):
        raise PrivateError
    with unrestricted():
        return reduction_of(project, task)


def files_of(project: Project, task: Task, reduction: Reduction, folder: str = "") -> dict[str, bytes]:
    """Returns the files of the bug report, by name. Its command looks for the shader in `folder`."""
    return report_files(reduction, [run.version for run in task.runs], is_public(project, task), folder)


def check_output_folder(folder: Path) -> None:
    """Raises unless the folder is new, is empty, or holds an earlier reduction and nothing else."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and the output must be a folder")
    names, report = sorted(path.name for path in folder.iterdir()), folder / REPORT_FILE
    is_ours = report.is_file() and report.read_bytes().startswith(REPORT_HEADING.encode())
    if others := [name for name in names if not (is_ours and is_report_file(name))]:
        raise InputError(f"{folder} already holds {others[0]}. Give a new folder, or one that has only a reduction.")


def write_files(project: Project, task: Task, reduction: Reduction, folder: Path) -> None:
    """Writes the bug report in place of any earlier one. Only its owner can read a new folder of a private shader."""
    check_output_folder(folder)
    files = files_of(project, task, reduction, str(folder))
    folder.mkdir(mode=0o777 if is_public(project, task) else 0o700, parents=True, exist_ok=True)
    for path in folder.iterdir():
        path.unlink()
    for name, data in files.items():
        (folder / name).write_bytes(data)
