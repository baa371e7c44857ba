"""shaderdelta's Python API. It is kept compatible, while every other module is internal and may change at any time.

Importing it is cheap: Polars and SQLAlchemy load when a function first needs them. Nothing here prints.

Compare two logs, as `shaderdelta report` does:

>>> from shaderdelta import api
>>> comparisons = api.compare(api.read_log("before.txt"), api.read_log("after.txt"))
>>> comparisons[0].totals["instructions"]
Total(before=1184, after=1162, helped=3, hurt=1)
>>> [program.shader for program in comparisons[0].lost]
['shaders/water/3.shader_test']
>>> api.check(comparisons, "lost", "cycles>0.5%")
["--fail-on 'lost': 1 program LOST"]

Compile shaders with and without a knob, with no project:

>>> before = api.compile_shaders("shaders/ui", targets=["vega"])
>>> after = api.compile_shaders("shaders/ui", targets=["vega"], knobs={"fold_phis.enabled": False})
>>> {measurement.status for measurement in after}
{'ok'}
>>> summary = api.render(api.compare(before, after), "markdown")

Compare two commits of the project in the current folder:

>>> with api.open_project() as project:
...     for comparison in project.compare("HEAD~1", "HEAD"):
...         print(comparison.target, len(comparison.lost))
vega 0
gen9 0
"""

from ..support.errors import UnreachableError, UserError
from .compiling import compile_shaders
from .project import Project, open_project
from .reporting import check, compare, read_log, render
from .results import (
    Comparison,
    CompileTime,
    Experiment,
    Measurement,
    Measurements,
    Program,
    Reduction,
    Regression,
    Review,
    Run,
    Total,
)

__all__ = [  # noqa: RUF022  This is the order of the reference.
    "compile_shaders",
    "read_log",
    "compare",
    "render",
    "check",
    "open_project",
    "Project",
    "Measurements",
    "Measurement",
    "Comparison",
    "Program",
    "Total",
    "CompileTime",
    "Run",
    "Experiment",
    "Review",
    "Reduction",
    "Regression",
    "UserError",
    "UnreachableError",
]
