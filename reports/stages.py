"""Translates between drivers' stage labels (`FS SIMD16`, `Binning VS`) and a stage with its variant."""

import re

# Each stage, with its shader-db label first and then the other drivers' spellings.
_SPELLINGS = {
    "vertex": ("VS", "VERT"),
    "tessellation control": ("TCS", "TESS_CTRL"),
    "tessellation evaluation": ("TES", "TESS_EVAL"),
    "geometry": ("GS", "GEOM"),
    "fragment": ("FS", "PS", "FRAG"),
    "compute": ("CS",),
    "task": ("TASK",),
    "mesh": ("MESH",),
    "vertex + tessellation control": ("VS_TCS",),
    "vertex + geometry": ("VS_GS",),
    "tessellation evaluation + geometry": ("TES_GS",),
    "geometry copy": ("GS_COPY", "GS Copy"),
}
RASTER_AND_COMPUTE_STAGES = list(_SPELLINGS)
_STAGES = {spelling.casefold(): stage for stage, others in _SPELLINGS.items() for spelling in (stage, *others)}

_VARIANT_SPELLINGS = {
    "bvert": ("vertex", "binning"),
    "binning vs": ("vertex", "binning"),
    "vertex_bin": ("vertex", "binning"),
    "geometry_bin": ("geometry", "binning"),
    "coord": ("vertex", "coordinate"),
    "position": ("vertex", "position"),
}


def parse_label(label: str) -> tuple[str, str | None]:
    """Returns the stage and variant that a label names. An unknown stage keeps its spelling."""
    bare = re.sub(r"(?i)^MESA_SHADER_| shaders?$", "", label.strip())
    if stage := _STAGES.get(bare.casefold()):
        return stage, None
    if known := _VARIANT_SPELLINGS.get(bare.casefold()):
        return known
    first, _, rest = bare.partition(" ")
    if first.upper().startswith("SIMD") and rest:
        return _STAGES.get(rest.casefold(), rest), first
    if stage := _STAGES.get(first.casefold()):
        return stage, rest
    if simd := re.fullmatch(r"(.+) (SIMD\w+)", label):
        return simd[1], simd[2]
    return label, None


def format_label(stage: str | None, variant: str | None) -> str:
    """Returns the shader-db label, such as `FS SIMD16`."""
    label = _SPELLINGS[stage][0] if stage in _SPELLINGS else stage
    return " ".join(word for word in (label, variant) if word)
