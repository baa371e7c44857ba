"""Sorts the opcodes of GCN and RDNA, Intel's Gen and SSA IRs into the few classes that reviewers talk about."""

import re
from functools import cache

SELECT, BRANCH, COPY, PHI, WAIT = "select", "branch", "copy", "phi", "wait"

# The first that matches the whole opcode wins. An opcode is as `listing` gives it, so `send` names its unit.
_CLASSES = {
    SELECT: r"v_cndmask.*|s_cselect.*|c?sel(\.sat)?|select|b(32)?csel",
    BRANCH: r"s_c?branch.*|if|else|endif|do|loop|while|break|cont|continue|halt|jmpi|br|switch",
    "lane mask": r".* exec|s_\w+_saveexec.*",
    COPY: r"[sv]_movk?_.*|v_swap.*|mov|copy",
    PHI: r"phi",
    WAIT: r"s_wait.*|s_nop|s_delay.*|nop|wait|sync.*",
    "texture": r"image_.*|send sampler|sample.*|tex.*",
    "input or output": r"exp|v_interp.*|pln|input|output|send (urb|render.*)",
    "memory": r"(s_)?(t?buffer|global|flat|scratch|ds)_.*|s_load.*|send.*|load.*|store.*|atomic.*",
    "comparison": r"[sv]_cmp.*|cmp.*|[if]cmp|[fsu](lt|ge)|[if](eq|ne)",
    "transcendental": r"v_(rcp|rsq|sqrt|exp|log|sin|cos)_.*|math.*|f(rcp|rsq|sqrt|exp2|log2|sin|cos|pow)",
}


@cache
def class_of(opcode: str) -> str:
    return next((name for name, pattern in _CLASSES.items() if re.fullmatch(pattern, opcode, re.I)), "arithmetic")
