"""Small logs and measurements for the tests, and a way to run the command on them."""

from click.testing import CliRunner

from shaderdelta.cli.main import shaderdelta
from shaderdelta.reports.comparison import Comparison
from shaderdelta.reports.measurements import Measurements
from shaderdelta.reports.readers import parse_log

FOSSIL_HEADER = "Database,Pipeline type,Pipeline hash,PSO duration (ns),Executable name,VGPRs,Hash,Instructions,Latency"


def intel(path, inst, loops=0, spills=0, label="FS SIMD8", mode="top-down"):
    return (
        f"{path}.shader_test - {label} shader: {inst} inst, {loops} loops, {inst * 10} cycles, "
        f"{spills}:{spills * 2} spills:fills, scheduled with mode {mode}, Promoted 0 constants, "
        f"compacted {inst * 16} to {inst * 8} bytes.\n"
    )


def radeonsi(path, vgprs, size=100, stage="PS", lds=0, scratch=0):
    ending = f" DivergentLoop: 0 ({stage}, W64)" if stage else ""
    return (
        f"{path}.shader_test - Shader Stats: SGPRS: 16 VGPRS: {vgprs} Code Size: {size} LDS: {lds} Scratch: {scratch} "
        f"Max Waves: 10 Spilled SGPRs: 0 Spilled VGPRs: 0 PrivMem VGPRs: 0{ending}\n"
    )


def fossil_row(pipeline, instructions, vgprs=8, app="sky", stage="vertex", code=None, latency=1500):
    code = instructions if code is None else code
    return f"db/{app}.a1.1.foz,GRAPHICS,{pipeline:016x},77,{stage},{vgprs},{code},{instructions},{latency}\n"


def fossil(*rows):
    return FOSSIL_HEADER + "\n" + "".join(rows)


def program(shader, status="ok", **values):
    """An object as `compile --json` prints it. Whatever is not a field is a metric."""
    fields = {"entry": "main", "stage": "fragment", "variant": None, "target": "vega", "code_hash": None}
    fields |= {"verified": None, "error": None, "shader_hash": None}
    fields = {name: values.pop(name, default) for name, default in fields.items()}
    return {"shader": shader, "status": status, **fields, "metrics": values}


def compare_rows(before, after):
    return Comparison(Measurements.from_rows(before, "old"), Measurements.from_rows(after, "new"))


def compare_logs(before, after):
    return Comparison(parse_log(before, "before"), parse_log(after, "after"))


def contents(measurements):
    """What a log means, however it was spelled."""
    rows = measurements.frame.drop("label").to_dicts()
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def invoke(*arguments, stdin=None):
    return CliRunner().invoke(
        shaderdelta, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False
    )
