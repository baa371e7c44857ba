"""What each command costs as the history grows tenfold, on the tests' toy compiler.

python -m benchmarks.long_history [COMMITS...]

Every 50th commit moves a threshold, and half of those open a regression. Some are fixed soon, some late and some never.
"""

import random

from benchmarks.arguments import parser_for
from benchmarks.commands import cost_of, print_costs, toy_project
from testkit.histories import add_commits, folding

SHADERS = 20
COMMITS_PER_CHANGE = 50

# What the dashboard's overview asks for.
TREND = """
from pathlib import Path
from shaderdelta.tracker.history.lines import History, trend
from shaderdelta.tracker.project import Tracker
history = History(Tracker.open(Path.cwd() / "shaderdelta.toml"), "vega")
assert None not in trend(history.line(history.tips()[0]), "instructions")
"""


def pipelines(commits):
    """The threshold wanders downwards. Its fraction changes no result, but makes each configuration a new one."""
    chance, changes = random.Random(0), commits // COMMITS_PER_CHANGE
    values = [round(SHADERS * (1 - change / changes)) + chance.randrange(3) + change / 1e6 for change in range(changes)]
    return [folding(value) for value in values for _ in range(COMMITS_PER_CHANGE)]


def measure(commits):
    with toy_project() as project:
        project.configure(rules=["lost", "instructions>0"])
        project.write_shaders({f"app/{index}.ir": f"size={100 + index} arm={index}" for index in range(SHADERS)})
        first, *_ = add_commits(project, pipelines(commits))
        yield "run, of the whole range", cost_of(project, "run", f"{first}..HEAD")
        add_commits(project, [folding(SHADERS // 2)])
        commands = {
            "run, of one more commit": ["run"],
            "status": ["status"],
            "history": ["history", "app/10.ir"],
            "regressions": ["regressions", "--all"],
            "bisect": ["bisect", first, "HEAD~", "--metric", "instructions"],
            "watch --once": ["watch", "--once", "--since", first],
            "db prune": ["db", "prune", "--older-than", 0],
        }
        for title, arguments in commands.items():
            yield title, cost_of(project, *arguments)
        yield "the trend's queries", cost_of(project, program=("-c", TREND))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 10_000], metavar="COMMITS")
    print_costs("commits", parser.parse_args().sizes, measure)


if __name__ == "__main__":
    main()
