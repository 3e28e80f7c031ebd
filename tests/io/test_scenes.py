"""A scan is the shape that a viewer shows, however its file gets there."""

import base64
import gzip
import json
import struct

import numpy as np
import pytest

from askance.io.files import files_read
from askance.io.scans import read_scan

POINTS = np.eye(3, dtype="<f4")


def gltf(node, mesh, is_sparse):
    moves = np.array([[0, 0, 0], [0, 0, 4], [0, 0, 0]], "<f4")
    data = POINTS.tobytes() + moves.tobytes() + np.array([1, 0, 0, 0], "u1").tobytes()
    vectors = {"componentType": 5126, "count": 3, "type": "VEC3"}
    indices = {"bufferView": 2, "componentType": 5121}
    sparse = {
        "sparse": {"count": 1, "indices": indices, "values": {"bufferView": 1, "byteOffset": 12}}
    }
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, **node}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0}, "targets": [{"POSITION": 1}]}], **mesh}
        ],
        "accessors": [
            vectors | {"bufferView": 0},
            vectors | (sparse if is_sparse else {"bufferView": 1}),
        ],
        "bufferViews": [
            {"buffer": 0, "byteOffset": 36 * n, "byteLength": size}
            for n, size in enumerate((36, 36, 4))
        ],
        "buffers": [{"byteLength": len(data)}],
    }
    return tree, data


@pytest.mark.parametrize("form", ["glb", "embedded", "beside"])
@pytest.mark.parametrize(
    ("node", "mesh", "is_sparse", "moved"),
    [
        ({}, {}, False, 0),
        ({}, {"weights": [0.5]}, False, 2),
        ({"weights": [1]}, {"weights": [0.5]}, True, 4),
    ],
)
def test_gltfs_morph_weights_are_applied(tmp_path, form, node, mesh, is_sparse, moved):
    (tree, data), path = (
        gltf(node, mesh, is_sparse),
        tmp_path / ("a.glb" if form == "glb" else "a.gltf"),
    )
    if form == "glb":
        text = json.dumps(tree).encode().ljust(1200)
        chunks = (
            struct.pack("<I", len(text))
            + b"JSON"
            + text
            + struct.pack("<I", len(data))
            + b"BIN\0"
            + data
        )
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)
    else:
        (tmp_path / "my data.bin").write_bytes(data)
        embedded = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
        tree["buffers"][0]["uri"] = embedded if form == "embedded" else "my%20data.bin"
        path.write_text(json.dumps(tree))
    assert read_scan(path).points[:, 2].tolist() == [0, moved, 1]


def shape(x):
    corners = f"coord Coordinate {{ point [{x} 0 0, {x} 1 0, {x} 0 1] }}"
    return f"Shape {{ geometry IndexedFaceSet {{ {corners} coordIndex [0 1 2 -1] }} }}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("node", "shown"),
    [
        ("Switch { whichChoice 1 choice [%s] }", {2, 9}),
        ("Switch { choice [%s] }", {9}),
        ("LOD { range [5] level [%s] }", {1, 9}),
    ],
)
def test_of_vrmls_alternatives_one_is_shown(tmp_path, pack, node, shown):
    text = f"#VRML V2.0 utf8\n{node % (shape(1) + shape(2))} {shape(9)}"
    (tmp_path / "a.wrl").write_bytes(pack(text.encode()))
    assert set(read_scan(tmp_path / "a.wrl").points[:, 0]) == shown


@pytest.mark.parametrize(
    "header",
    [
        "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1",
        "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F",
    ],
)
def test_an_old_pcd_header(tmp_path, header):
    (tmp_path / "a.pcd").write_text(
        f"# .PCD\n{header}\nPOINTS 3\nDATA ascii\n1 0 0\n0 1 0\n0 0 1\n"
    )
    assert np.array_equal(read_scan(tmp_path / "a.pcd").points, POINTS)


def test_a_checkpoint_depends_on_a_scans_texture(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "a.obj").write_text("mtllib my look.mtl\nv 0 0 0\n")
    (tmp_path / "my look.mtl").write_text("newmtl skin\nmap_Kd maps\\skin.png\n")
    before = files_read([tmp_path / "a.obj"])
    (tmp_path / "notes.png").write_text("no part of it")
    assert files_read([tmp_path / "a.obj"]) == before
    (tmp_path / "maps/skin.png").write_text("new")
    assert files_read([tmp_path / "a.obj"]) != before
