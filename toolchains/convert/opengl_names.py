"""The names that OpenGL's GLSL has and Vulkan's lacks, and what stands in for each."""

import re

RENAMED = {
    "gl_VertexID": "gl_VertexIndex",
    "gl_InstanceID": "gl_InstanceIndex",
    "gl_InstanceIDARB": "gl_InstanceIndex",
    "gl_FragDepthEXT": "gl_FragDepth",
    "samplerExternalOES": "sampler2D",
}

# Keywords now, and ordinary names in older versions. As keywords, they are always followed by another word.
NEWER_KEYWORDS = frozenset(
    """
    buffer centroid coherent flat invariant noperspective patch precise readonly restrict sample
    sampler samplerShadow shared smooth subroutine volatile writeonly texture1D texture2D texture3D textureCube
    textureBuffer texture2DArray subpassInput
    """.split()  # noqa: SIM905
)
NEWER_RESERVED_WORDS = frozenset(["active", "common", "filter", "partition", "resource", "superp", "input", "output"])

# texture2DProjLod is now textureProjLod, and so on. The shadow functions also returned a vec4.
OLD_TEXTURE_FUNCTION = re.compile(
    r"(?P<function>texture|shadow|texelFetch|textureSize)(?:1D|2D|3D|Cube)(?:Rect|Array)?"
    r"(?P<form>(?:Proj)?(?:Lod|Grad)?(?:Offset)?)(?:ARB|EXT|OES)?"
)

# Functions that became expressions: the text before and after their arguments.
EXPANDED_CALLS = {
    "ftransform": ("(gl_ModelViewProjectionMatrix * gl_Vertex", ")"),
    "atomicCounter": ("atomicAdd(", ", 0u)"),
    "atomicCounterIncrement": ("atomicAdd(", ", 1u)"),
    "atomicCounterDecrement": ("(atomicAdd(", ", ~0u) - 1u)"),
} | {
    f"atomicCounter{operation}{suffix}": (f"atomic{operation}(", ")")
    for operation in ["Add", "Min", "Max", "And", "Or", "Xor", "Exchange", "CompSwap"]
    for suffix in ["", "ARB"]
}

# The fixed-function variables, without their `gl_`, as (type, array suffix).
_COLOR = ("vec4", "")
_VARYINGS = {"TexCoord": ("vec4", "[8]"), "FogFragCoord": ("float", "")}
VERTEX_INPUTS = {
    **dict.fromkeys(["Vertex", "Color", "SecondaryColor", *(f"MultiTexCoord{unit}" for unit in range(8))], _COLOR),
    "Normal": ("vec3", ""),
    "FogCoord": ("float", ""),
}
VERTEX_OUTPUTS = _VARYINGS | dict.fromkeys(
    ["FrontColor", "BackColor", "FrontSecondaryColor", "BackSecondaryColor", "ClipVertex"], _COLOR
)
FRAGMENT_INPUTS = _VARYINGS | dict.fromkeys(["Color", "SecondaryColor"], _COLOR)
FRAGMENT_OUTPUTS = {"FragColor": _COLOR, "FragData": ("vec4", "[8]")}

_MATRICES = {"ModelViewMatrix": "", "ProjectionMatrix": "", "ModelViewProjectionMatrix": "", "TextureMatrix": "[8]"}
_SIDES = ["Front", "Back"]
UNIFORMS = {
    **{
        f"{matrix}{form}": ("mat4", array)
        for matrix, array in _MATRICES.items()
        for form in ["", "Inverse", "Transpose", "InverseTranspose"]
    },
    **{f"{space}Plane{axis}": ("vec4", "[8]") for space in ["Eye", "Object"] for axis in "STRQ"},
    **{f"{side}Material": ("gl_MaterialParameters", "") for side in _SIDES},
    **{f"{side}LightModelProduct": ("gl_LightModelProducts", "") for side in _SIDES},
    **{f"{side}LightProduct": ("gl_LightProducts", "[8]") for side in _SIDES},
    "NormalMatrix": ("mat3", ""),
    "NormalScale": ("float", ""),
    "NumSamples": ("int", ""),
    "ClipPlane": ("vec4", "[8]"),
    "TextureEnvColor": ("vec4", "[8]"),
    "DepthRange": ("gl_DepthRangeParameters", ""),
    "Point": ("gl_PointParameters", ""),
    "LightSource": ("gl_LightSourceParameters", "[8]"),
    "LightModel": ("gl_LightModelParameters", ""),
    "Fog": ("gl_FogParameters", ""),
}
STRUCTS = {
    "DepthRangeParameters": "float near, far, diff;",
    "PointParameters": "float size, sizeMin, sizeMax, fadeThresholdSize, distanceConstantAttenuation,"
    " distanceLinearAttenuation, distanceQuadraticAttenuation;",
    "MaterialParameters": "vec4 emission, ambient, diffuse, specular; float shininess;",
    "LightSourceParameters": "vec4 ambient, diffuse, specular, position, halfVector; vec3 spotDirection;"
    " float spotExponent, spotCutoff, spotCosCutoff, constantAttenuation, linearAttenuation, quadraticAttenuation;",
    "LightModelParameters": "vec4 ambient;",
    "LightModelProducts": "vec4 sceneColor;",
    "LightProducts": "vec4 ambient, diffuse, specular;",
    "FogParameters": "vec4 color; float density, start, end, scale;",
}
CONSTANTS = {"MaxLights": 8, "MaxClipPlanes": 8, "MaxTextureUnits": 8, "MaxTextureCoords": 8, "MaxVaryingFloats": 64}
