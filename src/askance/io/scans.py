"""Meshes and point clouds, by file ending."""

import pkgutil
import re
from os import PathLike
from pathlib import Path
from urllib.parse import unquote

from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.outputs import file_ends
from askance.io.sources import Scan

# By name, so that a format's library is imported only when a file needs it.
SCAN_READERS = {
    **dict.fromkeys(
        (".ply", ".obj", ".stl", ".off", ".glb", ".gltf"), "askance.io.meshes:read_mesh"
    ),
    **dict.fromkeys((".wrl", ".vrml", ".wrz"), "askance.io.vrml:read_vrml"),
    ".bnt": "askance.io.bosphorus:read_bnt",
    ".pcd": "askance.io.clouds:read_pcd",
    ".xyz": "askance.io.clouds:read_xyz",
}
_NAMING_BYTES = 16384
_FILE_NAME = re.compile(
    r'(?:url[\s\[]*|"uri"\s*:\s*)"(?!data:)([^"\0]+)"'
    r"|(?:mtllib|map_kd|texturefile)[ \t]+([^\r\n\0]+)",
    re.IGNORECASE,
)


def read_scan(path: str | PathLike[str], *, appearance: bool = False) -> Scan:
    """Read a mesh or cloud; with `appearance`, also a mesh's texture or vertex colours."""
    path = Path(path)
    ending = path.suffix.lower()
    if ending not in SCAN_READERS:
        raise InputError(f"a scan ends in one of {' '.join(SCAN_READERS)}; got '{path.suffix}'")
    read = pkgutil.resolve_name(SCAN_READERS[ending])
    with parsing(path, ending[1:].upper()):
        scan: Scan = read(path, appearance)
    if len(scan.points) == 0:
        raise InputError("the file holds no points")
    return scan


def companions(path: Path) -> list[Path]:
    """The materials, textures and buffers that reading a scan may open, if they exist."""
    named = [path.with_suffix(ending) for ending in (".bmp", ".png")]
    named += _named_in(path, path.parent)
    materials = [each for each in named if each.suffix.lower() == ".mtl"]
    return named + [texture for each in materials for texture in _named_in(each, path.parent)]


def _named_in(path: Path, folder: Path) -> list[Path]:
    """Each format names its other files near its start or, as glTF may, near its end."""
    try:
        text = b"\n".join(file_ends(path, _NAMING_BYTES))
    except OSError:
        return []
    found = _FILE_NAME.findall(str(text, "utf-8", "replace"))
    names = [unquote(quoted or bare).strip().replace("\\", "/")[:200] for quoted, bare in found]
    return [folder / each for name in names for each in (name, name.rpartition("/")[2])]
