"""glTF's morph targets, which trimesh leaves out: the shape that a viewer first shows."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np

from askance.errors import InputError
from askance.limits import MAX_POINTS, MAX_TRIANGLES, check_limit

_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_FLOAT = 5126


def as_plain_glb(data: bytes, resolver: Any) -> bytes:
    """A `.glb` or `.gltf` file as a GLB with one buffer, and its morph weights applied."""
    binary = b""
    if data[:4] == b"glTF":
        end = _HEADER.size + _CHUNK.size + _CHUNK.unpack_from(data, _HEADER.size)[0]
        data, binary = data[_HEADER.size + _CHUNK.size : end], data[end + _CHUNK.size :]
    tree = json.loads(data)
    if packed := [name for name in tree.get("extensionsRequired", ()) if "compression" in name]:
        raise InputError(f"its meshes are packed with {packed[0]}: export it without compression")
    counts = [(each["count"], each["type"]) for each in tree.get("accessors", ())]
    check_limit(max((n for n, kind in counts if kind != "SCALAR"), default=0), MAX_POINTS, "points")
    check_limit(sum(n for n, _ in counts) // 9, MAX_TRIANGLES, "faces")

    buffer, starts = bytearray(), []
    for each in tree.get("buffers", ()):
        starts.append(len(buffer))
        part = _fetch(each["uri"], resolver) if "uri" in each else binary
        if len(part) < each["byteLength"]:
            raise InputError(f"the file is cut off: {len(part):,} of {each['byteLength']:,} bytes")
        buffer += part + bytes(-len(part) % 4)
    for view in tree.get("bufferViews", ()):
        view.update(buffer=0, byteOffset=starts[view["buffer"]] + view.get("byteOffset", 0))
    for node in (node for node in tree.get("nodes", ()) if "mesh" in node):
        mesh = tree["meshes"][node["mesh"]]
        if any(weights := node.get("weights", mesh.get("weights", ()))):
            parts = [_morphed(tree, buffer, part, weights) for part in mesh["primitives"]]
            node["mesh"] = len(tree["meshes"])  # other nodes may weigh the same mesh otherwise
            tree["meshes"].append({"primitives": parts})
    tree["buffers"] = [{"byteLength": len(buffer)}]
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = _CHUNK.pack(len(text), b"JSON") + text + _CHUNK.pack(len(buffer), b"BIN\0") + buffer
    return _HEADER.pack(b"glTF", 2, _HEADER.size + len(chunks)) + chunks


def _fetch(uri: str, resolver: Any) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    try:
        return resolver.get(unquote(uri))
    except (OSError, ValueError) as error:
        raise InputError(f"its data file {uri[:100]} is not beside it") from error


def _morphed(tree: dict, buffer: bytearray, primitive: dict, weights: list[float]) -> dict:
    """A primitive with new positions, which are added to the buffer."""
    points = _positions(tree, buffer, primitive["attributes"]["POSITION"])
    for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
        if weight and "POSITION" in target:
            points += weight * _positions(tree, buffer, target["POSITION"])
    tree["bufferViews"].append(
        {"buffer": 0, "byteOffset": len(buffer), "byteLength": points.nbytes}
    )
    buffer += points.tobytes()
    view = len(tree["bufferViews"]) - 1
    tree["accessors"].append(
        {"bufferView": view, "componentType": _FLOAT, "count": len(points), "type": "VEC3"}
    )
    attributes = primitive["attributes"] | {"POSITION": len(tree["accessors"]) - 1}
    return primitive | {"attributes": attributes, "targets": []}


def _positions(tree: dict, buffer: bytearray, index: int) -> np.ndarray:
    """An accessor of 3D vectors. Exporters write morph targets as sparse ones."""

    def values(place: dict, component: int, count: int, width: int) -> np.ndarray:
        view, dtype = tree["bufferViews"][place["bufferView"]], np.dtype(_TYPES[component])
        strides = view.get("byteStride", width * dtype.itemsize), dtype.itemsize
        start = view["byteOffset"] + place.get("byteOffset", 0)
        return np.ndarray((count, width), dtype, buffer, start, strides).copy()

    accessor = tree["accessors"][index]
    component, points = accessor["componentType"], np.zeros((accessor["count"], 3), "<f4")
    if "bufferView" in accessor:
        points[:] = values(accessor, component, len(points), 3)
    if sparse := accessor.get("sparse"):
        rows = values(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
        points[rows[:, 0]] = values(sparse["values"], component, sparse["count"], 3)
    return points / np.iinfo(_TYPES[component]).max if accessor.get("normalized") else points
