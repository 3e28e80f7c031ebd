"""Tables as people and spreadsheets save them: any delimiter, title lines, decimal commas."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path

from askance.errors import InputError
from askance.io.tables import cell_text

Row = dict[str, str]
NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
NOT_UTF_8 = "it is not UTF-8 text: save it as 'CSV UTF-8'"
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", re.ASCII)


def read_rows(
    path: Path, names: Mapping[str, str], required: Sequence[str]
) -> Iterator[tuple[int, Row]]:
    """The rows below the header, by their number in a spreadsheet.

    `names` maps each spelling of a known column to its name. The header is the first line that has
    the first `required` column.
    """
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(NOT_UTF_8) from error
    n_above, delimiter, header = find_header(StringIO(text), names, required)
    reader = csv.reader(
        StringIO(text).readlines()[n_above:], delimiter=delimiter, skipinitialspace=True
    )
    for line, cells in enumerate(reader, n_above + 1):
        cells = [cell_text(cell.strip()) for cell in cells]
        is_header = [column_name(cell, names) for cell in cells] == header
        if any(cells) and not is_header and not (cells[0][:1] == "#" and not any(cells[1:])):
            if any(cells[len(header) :]):
                raise InputError(
                    f"row {line} has {len(cells)} cells under {len(header)} columns: put quotes "
                    "around any name or number that holds a comma"
                )
            cells += [""] * (len(header) - len(cells))
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def find_header(
    lines: Iterable[str], names: Mapping[str, str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """How many lines lie above the header, the mark between its cells, and its columns' names."""
    for n_above, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [column_name(cell_text(cell.strip()), names) for cell in cells]
            if required[0] not in header:
                continue
            if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
                raise InputError(f"it has two columns named '{repeated[0]}'")
            if missing := [name for name in required if name not in header]:
                raise InputError(f"it needs a column '{missing[0]}'; it has {', '.join(header)}")
            return n_above, delimiter, header
    raise InputError(f"no row names a column '{required[0]}'")


def column_name(cell: str, names: Mapping[str, str]) -> str:
    """A known column's name, however it is capitalised and spaced; any other as it stands."""
    return names.get("_".join(re.findall(r"[^\W_]+", cell.casefold())), cell.strip())


def check_decimal_marks(rows: Mapping[int, Row], columns: Sequence[str]) -> None:
    """Where points and commas both occur, one of them groups thousands, and we cannot say which."""
    first: dict[str, str] = {}
    for line, row in rows.items():
        for name in columns:
            for mark in set(row.get(name, "")) & {".", ","}:
                first.setdefault(mark, f"'{row[name]}' in row {line}")
    if len(first) == 2:
        raise InputError(
            f"it mixes decimal marks, {first['.']} and {first[',']}: use one, and do not group "
            "thousands"
        )


def number_in(row: Mapping[str, str], name: str) -> float | None:
    """A cell's number; None if it is empty or absent."""
    text = row.get(name, "").replace("−", "-").removesuffix("°")
    if text.casefold() in NO_VALUE:
        return None
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{name} must be a number; got '{row[name]}'")
    return float(text.replace(",", "."))
