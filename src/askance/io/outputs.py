"""Writing files so that nothing is lost.

An output may replace only what askance itself wrote as that kind of output, and never an input.
Each kind is known by a signature in its first or last bytes, so it may have been moved or renamed.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from askance.errors import UsageError

DRAWN_MARK = "Drawn by askance"  # in the metadata of pictures and videos that show readings
_EXCERPT_BYTES = 8192
_SET_LIST = ".askance-files.json"


@dataclass(frozen=True)
class Kind:
    """What users call a kind of output, and a pattern that is found in each file of it."""

    name: str
    signature: str

    def matches(self, path: Path) -> bool:
        """Whether askance wrote the file as this kind of output."""
        return (
            re.search(self.signature.encode(), b"".join(file_ends(path, _EXCERPT_BYTES)))
            is not None
        )


DRAWING = Kind("picture", DRAWN_MARK)
MODEL = Kind("model", "askance_(format|header|checksum)")


def file_ends(path: Path, n_bytes: int) -> tuple[bytes, bytes]:
    """A file's first and last bytes. They do not overlap, so a short file's last are empty."""
    with path.open("rb") as file:
        head = file.read(n_bytes)
        file.seek(max(file.seek(0, os.SEEK_END) - n_bytes, len(head)))
        return head, file.read()


def check_outputs(outputs: Iterable[tuple[Path, Kind]], inputs: Iterable[Path] = ()) -> None:
    """Refuse outputs that would replace an input, each other, or a file of somebody else's."""
    named, existing = set(), {}
    for path, kind in outputs:
        if path.resolve() in named:
            raise UsageError(f"two outputs are both named {path}: give each a name of its own")
        named.add(path.resolve())
        if path.is_dir():
            raise UsageError(f"the {kind.name} needs a file name, and {path} is a folder")
        if path.is_file() and path.stat().st_size:
            existing[_identity(path)] = path, kind
    for identity in map(_identity, inputs if existing else ()):
        if identity in existing:
            raise UsageError(f"{existing[identity][0]} is an input: it will not be overwritten")
    for path, kind in existing.values():
        if not kind.matches(path):
            raise UsageError(
                f"{path} is not a {kind.name} as askance wrote it, so it will not be overwritten: "
                "choose another name, or move it away"
            )


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path with the same ending, and move it onto `path` once it is written."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_set(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write files that cannot hold a signature, in place of the last such set in the folder.

    A list of checksums tells askance's files from those that somebody has made or edited since.
    """

    def digest(content: bytes) -> str:
        return hashlib.sha256(content).hexdigest()

    listing = folder / _SET_LIST
    earlier: dict[str, str] = json.loads(listing.read_bytes()) if listing.exists() else {}
    wanted = {name: digest(content) for name, content in contents.items()}
    present = {
        name: digest(path.read_bytes())
        for name in earlier | wanted
        if (path := folder / name).is_file() and path.resolve().is_relative_to(folder.resolve())
    }
    for name in sorted(wanted):
        if (folder / name).exists() and present.get(name) not in (
            earlier.get(name, ""),
            wanted[name],
        ):
            raise UsageError(
                f"{folder / name} is not as askance wrote it, so it will not be overwritten: "
                "move it away, and run the command again"
            )
    for name, found in present.items():
        if found == earlier.get(name):
            (folder / name).unlink()
    for name, content in {_SET_LIST: json.dumps(wanted).encode(), **contents}.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)


def _identity(path: Path) -> tuple[int, int] | None:
    """What all names of one file share, links and other letter cases included."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
