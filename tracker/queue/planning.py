"""Works out what measuring a revision means: which compiler, and under which configuration."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from ...support.errors import InputError
from ...support.text import decode
from ...toolchains import Configuration, Description, Toolchain, ToolchainError, toolchain_class
from ...toolchains.threads import in_batches
from ..git import WORKTREE, Repository, Revision
from ..patched_trees import readable_revisions
from ..project import Tracker
from ..runs import short_sha
from .builds import BuildPlanner
from .compilers import Compiler, open_compiler
from .sandboxing import needs_sandbox, project_view
from .sources import store_source, without_source_paths


class PipelineFile(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class Request:
    revision: Revision
    knobs: Mapping[str, Any] = field(default_factory=dict)
    pipeline: PipelineFile | None = None  # To use in place of the commit's.


@dataclass(frozen=True)
class Plan:
    request: Request
    compiler: Compiler
    description: Description
    configuration: Configuration
    committed_pipeline: bytes | None = None  # The commit's own pipeline file.


@dataclass(frozen=True)
class Broken:
    """A revision that cannot be measured, through a fault of its own."""

    request: Request
    error: str
    description: Description | None = None


def plan(tracker: Tracker, requests: Sequence[Request]) -> list[Plan | Broken]:
    """Plans each request. A mistake of the user's is raised, and one in a commit is returned, so a range goes on."""
    settings = tracker.settings
    if settings.build:
        builds = BuildPlanner(tracker)
        return [_plan_build(tracker, builds, request) for request in requests]
    repository, revisions = readable_revisions(tracker, [request.revision for request in requests])
    pipelines = repository.read_file(revisions, settings.pipeline)
    if not toolchain_class(settings.toolchain).reads_pipeline_files:
        pipelines = [None] * len(requests)
    by_compiler: dict[tuple[str | None, bool], list[int]] = defaultdict(list)
    folder_ids = repository.folder_ids(revisions, settings.compiler) if settings.compiler else [None] * len(revisions)
    for index, folder_id in enumerate(folder_ids):
        by_compiler[folder_id, _changes_code(tracker, repository, requests[index].revision, folder_id)].append(index)

    def plan_alike(folder_id: str | None, sandboxed: bool, indices: list[int]) -> Iterator[tuple[int, Plan | Broken]]:
        compiler = _compiler(tracker, repository, revisions[indices[0]], folder_id)
        compiler = replace(compiler, sandbox=project_view(tracker)) if sandboxed else compiler
        with open_compiler(tracker.database, compiler) as toolchain:
            known: dict[object, Plan | Broken] = {}  # Most commits of a range have the same pipeline file.
            for index in indices:
                request = requests[index]
                key = (pipelines[index], repr(request.knobs), request.pipeline)
                if key not in known:
                    known[key] = plan_with(tracker, toolchain, compiler, request, pipelines[index])
                yield index, replace(known[key], request=replace(known[key].request, revision=request.revision))

    def plan_group(key: tuple[str | None, bool]) -> dict[int, Plan | Broken]:
        for _ in range(2):  # A compiler that does not start may only have been killed.
            try:
                return dict(plan_alike(*key, by_compiler[key]))
            except ToolchainError as error:
                if settings.compiler is None:
                    raise
                cause = without_source_paths(str(error))
        return {index: Broken(requests[index], cause) for index in by_compiler[key]}

    # Two compilers start at once. The later may be WORKTREE and hang, so it is on this thread, where Ctrl-C reaches it.
    plans: dict[int, Plan | Broken] = {}
    with ThreadPoolExecutor(1) as pool:
        for *others, last in in_batches(by_compiler, 2):
            earlier = pool.map(plan_group, others)
            try:
                plans |= plan_group(last)
            finally:  # Of two mistakes, the earlier revision's is raised.
                plans.update(*earlier)
    return [plans[index] for index in range(len(requests))]


def _changes_code(tracker: Tracker, repository: Repository, revision: Revision, folder_id: str | None) -> bool:
    """Returns whether somebody else's patch changes the compiler's folder, and not only the pipeline file."""
    if not (tracker.settings.compiler and needs_sandbox(tracker, revision)):
        return False
    _, base = readable_revisions(tracker, [Revision(revision.sha)])
    return [folder_id] != repository.folder_ids(base, tracker.settings.compiler)


def _plan_build(tracker: Tracker, builds: BuildPlanner, request: Request) -> Plan | Broken:
    settings, build = tracker.settings, builds.build_for(request.revision, request.knobs)
    sandbox = project_view(tracker) if needs_sandbox(tracker, request.revision) else None
    compiler = Compiler(settings.toolchain, settings.time_limit, None, settings.options, asdict(build), sandbox)
    with open_compiler(tracker.database, compiler) as toolchain:
        return plan_with(tracker, toolchain, compiler, request, None)


def _compiler(tracker: Tracker, repository: Repository, revision: Revision, folder_id: str | None) -> Compiler:
    settings = tracker.settings
    if settings.compiler is None:
        return Compiler(settings.toolchain, settings.time_limit, options=settings.options)
    if folder_id is None:
        raise ToolchainError(f"there is no compiler: the folder {settings.compiler} is missing")
    source = store_source(tracker.database, repository.read_folder(revision, settings.compiler))
    return Compiler(settings.toolchain, settings.time_limit, source, settings.options)


def plan_with(
    tracker: Tracker, toolchain: Toolchain, compiler: Compiler, request: Request, committed: bytes | None
) -> Plan | Broken:
    """Plans a request on a compiler that is open."""
    description = toolchain.describe()
    name, text = request.pipeline or (tracker.settings.pipeline, None if committed is None else decode(committed))
    try:
        configuration = toolchain.configure({}, text, name)
    except InputError as error:
        if request.pipeline:
            raise
        return Broken(request, str(error), description)
    if not request.knobs:
        return Plan(request, compiler, description, configuration, committed)

    try:
        configuration = toolchain.configure(request.knobs, text, name)
    except InputError as error:
        if compiler.source is None:
            raise
        revision = WORKTREE if request.revision.worktree else short_sha(request.revision.sha)
        raise InputError(f"at {revision}: {error}") from error
    # With their values as the compiler read them, two spellings of one request are one run.
    typed = {name: configuration["knobs"].get(name, value) for name, value in sorted(request.knobs.items())}
    return Plan(replace(request, knobs=typed), compiler, description, configuration, committed)
