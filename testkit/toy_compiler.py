"""A compiler that speaks docs/internals/protocol.md, and whose every answer can be worked out by hand.

A shader is words such as `size=100 arm=3`. Its arm is folded if `fold.threshold` allows, which saves 10 instructions
and costs a register. `jumps=1` fails under `faults.jumps`, `crash=1` ends the process, and `gate=PATH` creates
PATH.reached and then waits until PATH exists. `kill=PATH` kills the process once for each character in that file.
`faults.select` saves 20 more instructions in a folded arm, and miscompiles it. `stages=2` adds a vertex shader.
"""

import base64
import hashlib
import json
import os
import signal
import sys
import time
from pathlib import Path

SAVING = 10
KNOBS = {"fold.threshold": 2, "faults.jumps": False, "faults.select": False}
VARIANTS = {"vega": [None], "gen9": ["SIMD8", "SIMD16"]}


def configure(request):
    import tomllib  # It is a third of the time to start, and most processes only compile.

    try:
        tables = tomllib.loads(request["pipeline"] or "")
    except tomllib.TOMLDecodeError as error:
        return {"error": f"{request['pipeline_name']}: {error}"}
    given = {f"{table}.{key}": value for table, keys in tables.items() for key, value in keys.items()}
    given |= {name: json.loads(value) for name, value in request["knobs"].items()}
    if unknown := given.keys() - KNOBS:
        return {"error": f"unknown knob '{unknown.pop()}'"}
    return {"configuration": {"knobs": KNOBS | given}}


def compile_shader(request):
    start = time.process_time()
    shader = dict(word.split("=") for word in base64.b64decode(request["data"]).decode().split())
    if "crash" in shader:
        sys.exit("the toy compiler crashed")
    if "kill" in shader and (left := Path(shader["kill"]).read_text()):
        Path(shader["kill"]).write_text(left[1:])
        os.kill(os.getpid(), signal.SIGKILL)
    if "gate" in shader:
        Path(shader["gate"] + ".reached").touch()
        while not Path(shader["gate"]).exists():
            time.sleep(0.02)
    return {
        "programs": [
            {"configuration": index, "target": target, "entry": "main", "stage": stage, "variant": variant}
            | measure(shader, configuration["knobs"], request["verify"])
            for index, configuration in enumerate(request["configurations"])
            for target in request["targets"]
            for stage in ("fragment", "vertex")[: int(shader.get("stages", 1))]
            for variant in VARIANTS[target]
        ],
        "seconds": time.process_time() - start,
    }


def measure(shader, knobs, verify):
    if "jumps" in shader and knobs["faults.jumps"]:
        return {"status": "failed", "error": "a phi has a stale input"}
    folded = int(shader.get("arm", 1000)) <= knobs["fold.threshold"]
    is_wrong = folded and knobs["faults.select"]
    metrics = {
        "instructions": int(shader["size"]) - SAVING * folded - 20 * is_wrong,
        "registers": 8 + folded,
        "spills": 0,
    }
    asm = f"; {metrics}"
    code = {"metrics": metrics, "code_hash": hashlib.sha256(asm.encode()).hexdigest()[:16], "asm": asm}
    if verify and is_wrong:
        return code | {"status": "miscompiled", "error": "the select takes the wrong arm"}
    return code | {"status": "ok", "verified": "match" if verify else None}


if __name__ == "__main__":
    knobs = [{"name": name, "type": type(value).__name__, "default": value} for name, value in KNOBS.items()]
    fingerprint = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    greeting = {"protocol": 1, "fingerprint": fingerprint, "targets": list(VARIANTS), "knobs": knobs, "verifies": True}
    print(json.dumps(greeting), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(
            json.dumps(configure(request) if request["request"] == "configure" else compile_shader(request)), flush=True
        )
