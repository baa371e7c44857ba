"""Writes Fossilize archives, from the format's description and with none of the reader's code."""

import base64
import json
import struct
import zlib

HEADER = b"\x81FOSSILIZEDB\0\0\0\6"
VERTEX, GEOMETRY, FRAGMENT, COMPUTE, RAYGEN, CLOSEST_HIT = 0x1, 0x8, 0x10, 0x20, 0x100, 0x400
_TAGS = {
    "samplers": 1,
    "setLayouts": 2,
    "pipelineLayouts": 3,
    "shaderModules": 4,
    "renderPasses": 5,
    "renderPasses2": 5,
    "graphicsPipelines": 6,
    "computePipelines": 7,
    "raytracingPipelines": 9,
}


def handle(hash):
    return f"{hash:016x}"


def raw_entry(tag, hash, payload, deflate=True, checksum=True):
    stored = zlib.compress(payload) if deflate else payload
    sizes = struct.pack("<4I", len(stored), 2 if deflate else 1, zlib.crc32(stored) * checksum, len(payload))
    return b"%024x%016x" % (tag, hash) + sizes + stored


def entry(section, hash, info, binary=b"", **options):
    text = json.dumps({"version": 6, section: {handle(hash): info}}).encode()
    return raw_entry(_TAGS[section], hash, text + (b"\0" + binary if binary else b""), **options)


def application(robust=0):
    info = {"applicationName": "game", "applicationVersion": 0, "engineVersion": 0, "apiVersion": 1 << 22 | 3 << 12}
    document = {"version": 6, "applicationInfo": info, "physicalDeviceFeatures": {"robustBufferAccess": robust}}
    return raw_entry(0, 0xA99, json.dumps(document).encode())


def module(hash, spirv, varint=True, **options):
    info = {"flags": 0, "codeSize": len(spirv)}
    if not varint:
        return entry("shaderModules", hash, info | {"code": base64.b64encode(spirv).decode()}, **options)
    encoded = bytearray()
    for (word,) in struct.iter_unpack("<I", spirv):
        shifts = range(0, word.bit_length() or 1, 7)
        encoded += bytes(word >> shift & 0x7F | 0x80 * (shift != shifts[-1]) for shift in shifts)
    return entry("shaderModules", hash, info | {"varintOffset": 0, "varintSize": len(encoded)}, encoded, **options)


def stage(bit, module, name="main", constants=None):
    """Returns a stage's create-info. `constants` holds the bytes of each ID."""
    info = {"flags": 0, "stage": bit, "module": handle(module), "name": name}
    if constants:
        data, entries = b"", []
        for id, value in constants.items():
            entries.append({"constantID": id, "offset": len(data), "size": len(value)})
            data += value
        encoded = base64.b64encode(data).decode()
        info["specializationInfo"] = {"dataSize": len(data), "data": encoded, "mapEntries": entries}
    return info


def pipeline(section, hash, layout=0, base=0, **info):
    common = {"flags": 0, "layout": handle(layout), "basePipelineHandle": handle(base), "basePipelineIndex": -1}
    return entry(section, hash, common | info)


def compute(hash, module, name="main", constants=None, **info):
    return pipeline("computePipelines", hash, stage=stage(COMPUTE, module, name, constants), **info)


def graphics(hash, *stages, render_pass=0, libraries=(), **info):
    if libraries:
        info["pNext"] = [{"sType": 1000290000, "libraries": [handle(library) for library in libraries]}]
    return pipeline("graphicsPipelines", hash, stages=stages, renderPass=handle(render_pass), subpass=0, **info)


def write(path, *entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(HEADER + b"".join(entries))
    return path
