"""The record of a run, which lies beside each table that the run wrote."""

import csv
import json
import os
import platform
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from askance import __version__
from askance.analysis.methods_paragraph import methods_paragraph
from askance.io.outputs import Kind, replacing
from askance.io.tables import WriteRow, check_table_name, table_file

RECORD = Kind("record of a run", '"askance_run"')
_ANY_MODELS_COLUMN = re.compile(r"'?(p|share|episodes)_.*")
_MOST_HEADER_BYTES = 1 << 20


def record_path(table: Path) -> Path:
    """Where a table's record lies."""
    return table.with_name(f"{table.name}.run.json")


def read_record(table: Path) -> dict[str, Any]:
    """A table's record; empty if it has none."""
    with suppress(OSError, ValueError):
        record = json.loads(record_path(table).read_bytes())
        if isinstance(record, dict) and "askance_run" in record:
            return record
    return {}


def source_path(table: Path, record: Mapping[str, Any], source: str) -> Path:
    """Where a source of a table is: from the folder of its run, or else of the table or of here."""
    folders = (table.parent / str(record.get("folder", ".")), table.parent, Path())
    places = [folder / name for folder in folders for name in (source, source.replace("\\", "/"))]
    return next(filter(os.path.exists, places), places[0]).absolute()


def table_outputs(path: Path, columns: Sequence[str]) -> list[tuple[Path, Kind]]:
    """The files that writing a table writes, for `check_outputs`."""
    check_table_name(path)
    return [
        (path, _TableKind("table of this kind", "", tuple(columns))),
        (record_path(path), RECORD),
    ]


@dataclass(frozen=True)
class Unchanged(Kind):
    """A kind of file that people go on to edit, and that is askance's own only until they do."""

    def matches(self, path: Path) -> bool:
        return read_record(path).get("checksum") == _checksum(path)


@dataclass(frozen=True)
class _TableKind(Kind):
    """A table is askance's own if it is as its record says, and else if its header is."""

    columns: tuple[str, ...] = ()

    def matches(self, path: Path) -> bool:
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            line = file.readline(_MOST_HEADER_BYTES)
        try:
            delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            header = list(
                json.loads(line)
                if line[0] == "{"
                else next(csv.reader([line], delimiter=delimiter))
            )
        except (ValueError, csv.Error):
            return False
        if header[:4] != list(self.columns[:4]):
            return False
        if (record := read_record(path)).get("checksum"):
            return record["checksum"] == _checksum(path)  # or it holds somebody's corrections
        known = {*self.columns, *record.get("columns", ())}
        return all(name in known or _ANY_MODELS_COLUMN.fullmatch(name) for name in header)


class RunRecord:
    """Versions, options and a methods paragraph. `earlier` is that of the table that was read."""

    def __init__(
        self,
        command: str,
        inputs: Sequence[object],
        options: Mapping[str, Any],
        earlier: Mapping[str, Any] | None = None,
    ) -> None:
        self._facts = {
            "askance_run": 1,
            "command": command,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "inputs": list(map(str, inputs)),
            "options": dict(options),
            "versions": {"askance": __version__, "python": platform.python_version()},
        }
        self._earlier = earlier or {}
        self.models: set[str | None] = set(self._earlier.get("models", ()))
        self.is_finished = False

    @contextmanager
    def table(self, path: Path, columns: Sequence[str]) -> Iterator[WriteRow]:
        """A writer to a table file that has this record beside it."""
        with self.beside(path, columns), table_file(path, columns) as write:
            yield write

    @contextmanager
    def beside(self, path: Path, columns: Sequence[str] = ()) -> Iterator[None]:
        """Write the record of a file before the file, and again after it with its checksum."""
        self._write(path, columns, None)
        try:
            yield
        finally:
            self._write(path, columns, _checksum(path) if path.is_file() else None)

    def _write(self, table: Path, columns: Sequence[str], checksum: str | None) -> None:
        models = sorted({name for both in filter(None, self.models) for name in both.split(" + ")})
        record = self._facts | {"models": models, "finished": self.is_finished}
        record["methods"] = methods_paragraph(record, self._earlier)
        # Sources are named from the folder of the run, which a moved project takes along.
        with suppress(ValueError):  # another drive
            record["folder"] = Path(os.path.relpath(Path.cwd(), table.resolve().parent)).as_posix()
        record |= {"columns": list(columns), "checksum": checksum}
        with replacing(record_path(table)) as partial:
            partial.write_text(json.dumps(record, indent=1, default=str) + "\n")


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
