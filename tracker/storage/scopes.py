"""Keeps what a sandboxed compiler says of machine code apart from what every other compiler says.

Assembly and verdicts are stored under the code's hash, and a patch could claim any hash. So its own are stored with a
prefix, the scope, that names its compiler. Its runs' `inputs` start with the same prefix. Other runs' scope is "".
"""

from collections.abc import Collection

from sqlalchemy.orm import Session

from . import blobs
from .schema import Assembly

SCOPE_START = "sandbox:"
SCOPE_LENGTH = 40
_PUBLIC = "public:"


def new_scope(fingerprint: str) -> str:
    return (SCOPE_START + fingerprint)[:SCOPE_LENGTH]


def scope_of(inputs: str | None) -> str:
    return inputs[:SCOPE_LENGTH] if inputs and inputs.startswith(SCOPE_START) else ""


def assembly_key(code_hash: str, is_public: bool) -> str:
    """Keeps the assembly from a patch's sandbox for public shaders apart from all other, whatever hash it claims."""
    return _PUBLIC + code_hash if is_public else code_hash.replace(_PUBLIC, "private:")


def assemblies_of(session: Session, scope: str, code_hashes: Collection[str]) -> dict[str, bytes]:
    """Returns the assembly for each of these hashes that has any in the scope."""
    stored = blobs.get(session, Assembly, {scope + code_hash for code_hash in code_hashes})
    return {name.removeprefix(scope): assembly for name, assembly in stored.items()}
