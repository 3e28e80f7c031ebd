"""PLY, OBJ, STL, OFF and glTF, through trimesh.

trimesh trusts headers and misreads untidy text without a word, so each format is checked and
tidied before it gets there.
"""

import re
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from askance.errors import InputError
from askance.io.gltf import as_plain_glb
from askance.io.sources import Scan, join_scans
from askance.io.text import decode, split_header, tidy_lines
from askance.limits import MAX_POINTS, MAX_TRIANGLES, check_limit

_ODD_PLY_LINE = (
    r"(?im)^(?!(ply|format .*|comment .*|element +\S+ +\d+|property +(list +\w+ +)?\w+ +\S+"
    r"|end_header) *$).*"
)
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def read_mesh(path: Path, appearance: bool) -> Scan:
    """All meshes and clouds in a file, each where its scene puts it."""
    form, resolver = path.suffix.lower()[1:], trimesh.resolvers.FilePathResolver(str(path))
    prepare = _PREPARE.get(form) or partial(as_plain_glb, resolver=resolver)
    try:
        scene = trimesh.load_scene(
            BytesIO(prepare(path.read_bytes())),
            file_type=form if form in _PREPARE else "glb",
            resolver=resolver,
            process=False,
            skip_materials=not appearance,
        )
    except ValueError as error:
        if "PLY is unexpected length" not in str(error):
            raise
        raise InputError(
            "the file is cut off, or mixes triangles with other polygons: export it again, "
            "triangulated"
        ) from error
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
    check_limit(sum(len(part.vertices) for _, part in parts), MAX_POINTS, "points")
    if appearance and any(
        isinstance(p, trimesh.Trimesh) and getattr(p.visual, "defined", False) for _, p in parts
    ):
        return _with_appearance(scene.to_mesh())
    return join_scans(
        Scan(trimesh.transform_points(part.vertices, matrix), getattr(part, "faces", None))
        for matrix, part in parts
    )


def _with_appearance(mesh: Any) -> Scan:
    visual = mesh.visual
    if visual.kind in ("vertex", "face"):
        return Scan(mesh.vertices, mesh.faces, colours=np.array(visual.vertex_colors[:, :3]))
    if visual.kind == "texture" and visual.uv is not None:
        material = visual.material
        image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        if image is not None and max(image.size) > 2:  # trimesh puts 2 × 2 grey for a missing one
            texture, uv = np.asarray(image.convert("RGB")), np.asarray(visual.uv)[mesh.faces]
            return Scan(mesh.vertices, mesh.faces, texture=texture, uv=uv)
    return Scan(mesh.vertices, mesh.faces)


def _check_counts(n_points: int, n_faces: int) -> None:
    check_limit(n_points, MAX_POINTS, "points")
    check_limit(n_faces, MAX_TRIANGLES, "faces")


def _check_lines(text: str, expected: int) -> None:
    if (found := text.count("\n")) < expected:
        raise InputError(f"the file is cut off: {found:,} of {expected:,} lines of data are there")


def _prepare_ply(data: bytes) -> bytes:
    header, body = split_header(data, "end_header")
    header = re.sub(r"(?im)^(comment(?! +texturefile)|obj_info).*\n", "", header)
    if odd := re.search(_ODD_PLY_LINE, header.removesuffix("\n")):
        raise InputError(f"its header has a line that is not PLY: {odd[0][:80]!r}")
    counts = {name: int(n) for name, n in re.findall(r"(?m)^element +(\S+) +(\d+)", header)}
    _check_counts(counts.get("vertex", 0), counts.get("face", 0))
    if not re.search(r"(?m)^format +ascii", header):
        return header.encode() + body
    text = tidy_lines(decode(body))
    _check_lines(text, sum(counts.values()))
    return (header + text).encode()


def _prepare_obj(data: bytes) -> bytes:
    _check_counts(data.count(b"\nv "), data.count(b"\nf "))
    text = tidy_lines(decode(data))
    if text.count("#") > text.count("\n#") + text.startswith("#"):
        text = re.sub(r"(?m)^([vf][^#\n]*)#.*", r"\1", text)  # a material's name may hold a '#'
    return re.sub(r"\n#.*", "", "\n" + text).encode()


def _prepare_off(data: bytes) -> bytes:
    text = tidy_lines(re.sub(r"#[^\r\n]*", "", decode(data)))
    header = re.match(r"(?:ST)?C?N?OFF\s*(\d+) +(\d+).*\n", text)
    if header is None:
        raise InputError("an OFF file starts with 'OFF' and its numbers of points and faces")
    n_points, n_faces = int(header[1]), int(header[2])
    _check_counts(n_points, n_faces)
    _check_lines(text[header.end() :], n_points + n_faces)
    return f"OFF\n{n_points} {n_faces} 0\n{text[header.end() :]}".encode()


def _prepare_stl(data: bytes) -> bytes:
    if b"\0" not in data[: 2 * _STL_HEADER_BYTES] and b"facet" in data[:4096].lower():
        text = tidy_lines(decode(data)).lower()
        _check_counts(text.count("\nvertex"), 0)
        if not text[text.rfind("\nendfacet") :].count("\nendsolid"):
            raise InputError("the file is cut off: it has no last line 'endsolid'")
        return text.encode()
    n_faces = int.from_bytes(data[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    _check_counts(3 * n_faces, n_faces)
    size = _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * n_faces
    if len(data) < size:
        raise InputError(f"the file is cut off: {len(data):,} of {size:,} bytes are there")
    return bytes(_STL_HEADER_BYTES - 4) + data[_STL_HEADER_BYTES - 4 : size]


_PREPARE: dict[str, Callable[[bytes], bytes]] = {
    "ply": _prepare_ply,
    "obj": _prepare_obj,
    "off": _prepare_off,
    "stl": _prepare_stl,
}
