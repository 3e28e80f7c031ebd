"""Writing rows as they come: CSV, TSV, JSON lines, or aligned text for a terminal."""

import csv
import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

from askance.errors import UsageError

Row = Mapping[str, Any]
WriteRow = Callable[[Row], None]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LEAST_ROOM = 16  # for the source, in a terminal
# Column: its heading and format, on a terminal.
_SHOWN = {
    "frame": ("frame", ">6"),
    "time_s": ("time", ">7.2f"),
    "track": ("track", ">5"),
    "expression": ("expression", "<10"),
    "confidence": ("p", ">4.2f"),
    "yaw_deg": ("yaw", ">4.0f"),
    "pitch_deg": ("pitch", ">5.0f"),
    "roll_deg": ("roll", ">4.0f"),
}


def check_table_name(path: Path) -> None:
    """Refuse a file name that does not say which format to write."""
    if path.suffix.lower() not in _WRITERS:
        raise UsageError(f"a table's name must end in .csv, .tsv or .jsonl; got '{path}'")


@contextmanager
def table_file(path: Path, columns: Sequence[str]) -> Iterator[WriteRow]:
    """A writer to a table file. An interrupted run leaves the rows it finished."""
    check_table_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", 1, encoding="utf-8", newline="") as file:  # 1: flush each line
        yield _WRITERS[path.suffix.lower()](file, columns)


def csv_writer(file: TextIO, columns: Sequence[str], delimiter: str = ",") -> WriteRow:
    """Write the header now and a row on each call. A spreadsheet reads all text as text."""
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(csv_cell, columns))

    def write(row: Row) -> None:
        writer.writerow([csv_cell(row.get(name)) for name in columns])
        file.flush()

    return write


def stdout_csv(columns: Sequence[str]) -> WriteRow:
    """A `csv_writer` to standard output, in UTF-8 whatever the locale."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return csv_writer(sys.stdout, columns)


def jsonl_writer(file: TextIO, columns: Sequence[str]) -> WriteRow:
    """Write an object on each call, with null for what is empty."""

    def write(row: Row) -> None:
        print(json.dumps({name: _rounded(row.get(name)) for name in columns}), file=file)

    return write


def terminal_writer(file: TextIO) -> WriteRow:
    """Write the main columns of readings, aligned, with the source and any remark last."""
    widths = [len(format(0, spec)) for _, spec in _SHOWN.values()]

    n_columns = shutil.get_terminal_size().columns
    room = max(n_columns - sum(widths) - 2 * len(widths), _LEAST_ROOM)

    def line(cells: Sequence[str], source: str, remark: str = "") -> None:
        rest = ": ".join(filter(None, [source, remark]))
        below = []
        if len(rest) > room:  # a file's name says more than its folders do
            rest = source if len(source) <= room else f"...{source[3 - room :]}"
            below = textwrap.wrap(
                remark, n_columns, initial_indent=" " * 8, subsequent_indent=" " * 8
            )
        for text in ["  ".join([*map(str.rjust, cells, widths), rest]), *below]:
            print("".join(c if c.isprintable() else "?" for c in text), file=file, flush=True)

    def write(row: Row) -> None:
        row = {**row, "expression": row["expression"] or row["status"]}
        cells = ["" if row[n] is None else format(row[n], spec) for n, (_, spec) in _SHOWN.items()]
        remarks = ["unreliable"] * (row["reliable"] is False) + [row["message"]]
        line(cells, row["source"], ": ".join(filter(None, remarks)))

    line([heading for heading, _ in _SHOWN.values()], "source")
    return write


def csv_cell(value: Any) -> Any:
    """A value as it is written: text that a spreadsheet would run gets an apostrophe first."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        text = value.encode(errors="backslashreplace").decode()  # a file name may not be Unicode
        return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
    return _rounded(value)


def cell_text(cell: str) -> str:
    """The text that `csv_cell` was given."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def _rounded(value: Any) -> Any:
    """Six decimals, or six digits of a number below 1."""
    if not isinstance(value, float):
        return value
    return round(value, 6) if abs(value) >= 1 else float(f"{value:.6g}")


_WRITERS: dict[str, Any] = {
    ".csv": csv_writer,
    ".tsv": partial(csv_writer, delimiter="\t"),
    ".jsonl": jsonl_writer,
}
