"""The face sets of VRML 2 files, which no kept library reads."""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from askance.errors import InputError
from askance.io.sources import Scan, join_scans
from askance.io.text import decode, to_numbers
from askance.limits import MAX_FILE_BYTES, MAX_POINTS, check_limit

_MAX_NODES = 100_000  # USE lets a short file describe an endless scene
_GZIP = b"\x1f\x8b"
_COMMENT = re.compile(r'("[^"]*+")|#[^\r\n]*+')
# A whole run of numbers is one token, so Python loops over nodes and never over points.
_TOKEN = re.compile(
    r"""(?P<numbers>[-+.\d](?:[-+.\d\s,]++|(?<=[\d.])[eE](?=[-+\d])|(?i:nan))*+)
    |"(?P<string>[^"]*+)"
    |(?P<keyword>DEF|USE)\s++(?P<name>[^\s,{}\[\]]++)
    |(?P<word>[^\s,{}\[\]"]++)(?P<opens>\s*+\{)?
    |(?P<closes>\})""",
    re.VERBOSE,
)


@dataclass
class _Node:
    kind: str = ""
    name: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    children: dict[str, list["_Node"]] = field(default_factory=lambda: defaultdict(list))
    current_field: str = ""

    def child(self, name: str) -> "_Node":
        return next(iter(self.children.get(name, ())), _Node())

    def numbers(self, name: str, default: str = "", dtype: type = np.float64) -> np.ndarray:
        return to_numbers(self.values.get(name, default).replace(",", " "), dtype)


def read_vrml(path: Path, appearance: bool) -> Scan:
    """Every `IndexedFaceSet` and `PointSet`, that a viewer shows, placed by its `Transform`s."""
    data = path.read_bytes()
    if data.startswith(_GZIP):  # the standard allows it under the same ending
        check_limit(int.from_bytes(data[-4:], "little"), MAX_FILE_BYTES, "bytes")
        with gzip.open(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
        check_limit(len(data), MAX_FILE_BYTES, "bytes")
    text = decode(data)
    if text.lstrip().startswith("#VRML V1"):
        raise InputError("it is VRML 1, and only VRML 2 is read: export it again, or as PLY")
    shapes = list(_shapes(_parse(text)))
    scans, n_points = [], 0
    for shape, matrix in shapes:
        geometry = shape.child("geometry")
        points = geometry.child("coord").numbers("point").reshape(-1, 3)
        check_limit(n_points := n_points + len(points), MAX_POINTS, "points")
        triangles = _triangles(geometry.numbers("coordIndex", dtype=np.int64))
        looks = _appearance(shape, path) if appearance and len(shapes) == 1 else {}
        scans.append(Scan(points @ matrix[:3, :3].T + matrix[:3, 3], triangles, **looks))
    return join_scans(scans)


def _parse(text: str) -> _Node:
    named: dict[str | None, _Node] = {}
    stack, name = [_Node()], None
    for token in _TOKEN.finditer(_COMMENT.sub(r"\1", text)):
        node = stack[-1]
        if token["keyword"] == "DEF":
            name = token["name"]
        elif token["keyword"] == "USE":
            if token["name"] not in named:
                raise InputError(f"it has USE {token['name'][:40]} before any such DEF")
            node.children[node.current_field].append(named[token["name"]])
        elif token["opens"]:
            stack.append(_Node(token["word"], name))
            node.children[node.current_field].append(stack[-1])
            name = None
        elif token["closes"]:
            if len(stack) > 1:
                named[node.name] = stack.pop()
        elif token["word"] not in (None, "TRUE", "FALSE"):
            node.current_field = token["word"]
        else:
            node.values.setdefault(node.current_field, token["string"] or token[0])
    if len(stack) > 1:
        raise InputError(f"the file is cut off inside a {stack[-1].kind[:40]} node")
    return stack[0]


def _shapes(root: _Node) -> Iterator[tuple[_Node, np.ndarray]]:
    """Each node that has points, with the matrix from its frame to the file's."""
    pending, n_nodes = [(root, np.eye(4))], 0
    while pending:
        node, matrix = pending.pop()
        if node.kind == "Transform":
            matrix = matrix @ _transform(node)
        if node.child("geometry").kind in ("IndexedFaceSet", "PointSet"):
            yield node, matrix
        children = _shown_children(node)
        check_limit(n_nodes := n_nodes + len(children), _MAX_NODES, "nodes")
        pending += [(child, matrix) for child in reversed(children)]


def _shown_children(node: _Node) -> list[_Node]:
    children = [
        child for name, group in node.children.items() if name != "proxy" for child in group
    ]
    if node.kind == "LOD":
        return children[:1]  # the most detailed level
    if node.kind == "Switch":
        choice = int(node.numbers("whichChoice", "-1")[0])
        return children[choice : choice + 1] if choice >= 0 else []
    return children


def _transform(node: _Node) -> np.ndarray:
    def turn(name: str) -> np.ndarray:
        *axis, angle = node.numbers(name, "0 0 1 0")
        return Rotation.from_rotvec(
            np.multiply(axis, angle / (np.linalg.norm(axis) or 1))
        ).as_matrix()

    centre, along = node.numbers("center", "0 0 0"), turn("scaleOrientation")
    matrix = np.eye(4)
    matrix[:3, :3] = turn("rotation") @ (along * node.numbers("scale", "1 1 1")) @ along.T
    matrix[:3, 3] = node.numbers("translation", "0 0 0") + centre - matrix[:3, :3] @ centre
    return matrix


def _triangles(indices: np.ndarray) -> np.ndarray:
    """Fans over polygons that each end at −1."""
    places, is_corner = np.arange(len(indices)), indices != -1
    first = np.maximum.accumulate(np.where(is_corner, 0, places + 1))
    last = places[is_corner & (places >= first + 2)]
    return indices[np.column_stack([first[last], last - 1, last])]


def _appearance(shape: _Node, path: Path) -> dict[str, np.ndarray]:
    geometry = shape.child("geometry")
    url = shape.child("appearance").child("texture").values.get("url", "")
    picture = path.parent / PureWindowsPath(url).name if url else path.with_suffix(".bmp")
    uv = geometry.child("texCoord").numbers("point").reshape(-1, 2)
    if len(uv) and picture.is_file():
        own_order = geometry.numbers("texCoordIndex", dtype=np.int64)
        order = own_order if len(own_order) else geometry.numbers("coordIndex", dtype=np.int64)
        with Image.open(picture) as image:
            return {"texture": np.asarray(image.convert("RGB")), "uv": uv[_triangles(order)]}
    colours = geometry.child("color").numbers("color").reshape(-1, 3)
    per_point = geometry.values.get("colorPerVertex") != "FALSE"
    if len(colours) and per_point and "colorIndex" not in geometry.values:
        return {"colours": np.rint(255 * colours.clip(0, 1)).astype(np.uint8)}
    return {}
