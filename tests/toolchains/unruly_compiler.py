"""A compiler child that does whatever its shader says, for tests of what the real one cannot be made to do."""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent


def misbehave(order, configurations):
    if order == "hang":
        helper = subprocess.Popen(["sleep", "600"])
        (HERE / "pids.new").write_text(f"{os.getpid()} {helper.pid}")
        (HERE / "pids.new").rename(HERE / "pids")
        time.sleep(600)
    elif order == "crash" or any(configuration["knobs"].get("crash") for configuration in configurations):
        print("assertion failed: phi has no input", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    elif order == "hoard":
        bytearray(1 << 30)
    elif order == "chatter":
        print("debugging\n42\n" * 10_000)
        print("debugging\n" * 100_000, file=sys.stderr)


def compile_shader(request):
    order = base64.b64decode(request["data"]).decode().strip()
    misbehave("hang" if order == "hard to verify" and request["verify"] else order, request["configurations"])
    with (HERE / "compiled").open("a") as log:
        log.write(f"{order[:20]} {len(request['configurations'])}x{len(request['targets'])}\n")
    return [
        {
            "configuration": index,
            "target": target,
            "status": "ok",
            "metrics": {"instructions": len(order) + configuration["knobs"].get("padding", 0), "pid": os.getpid()},
            "asm": json.dumps(dict(os.environ)) if "asm" in request["emit"] else None,
            "from_a_later_protocol": True,
        }
        for index, configuration in enumerate(request["configurations"])
        for target in request["targets"]
        if order != "forget"
    ]


if __name__ == "__main__":
    greeting = {"protocol": 1, "fingerprint": "first", "targets": ["vega", "gen9"], "knobs": []}
    print(json.dumps(greeting), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        refuses = base64.b64decode(request["data"]) == b"refuse"
        print(json.dumps({"error": "out of memory"} if refuses else {"programs": compile_shader(request)}), flush=True)
