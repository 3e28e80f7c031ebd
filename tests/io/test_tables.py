import csv
import json
from io import StringIO

from askance import Reading
from askance.io.tables import table_file, terminal_writer

ROW = {"name": "=1+1", "angle": -12.3456789, "small": 1.23456789e-7, "sure": True, "none": None}


def test_csv_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    with table_file(tmp_path / "new/a.csv", list(ROW)) as write:
        write(ROW)
        write({"name": 'é, "b"\n\udcff'})
        rows = list(csv.reader((tmp_path / "new/a.csv").open(encoding="utf-8", newline="")))
    assert rows[1] == ["'=1+1", "-12.345679", "1.23457e-07", "true", ""]
    assert rows[2][0] == 'é, "b"\n\\udcff'


def test_jsonl_has_types_and_nulls(tmp_path):
    with table_file(tmp_path / "a.jsonl", list(ROW)) as write:
        write(ROW)
    expected = ROW | {"angle": -12.345679, "small": 1.23457e-07}
    assert json.loads((tmp_path / "a.jsonl").read_text()) == expected


def test_a_terminal_gets_aligned_columns_and_no_control_codes(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    screen = StringIO()
    write = terminal_writer(screen)
    write(
        vars(
            Reading(source="a.jpg", status="ok", expression="fear", confidence=0.5, reliable=False)
        )
    )
    write(vars(Reading(source="\x1b[2Jb.jpg", status="error", message="the file is empty")))
    write(vars(Reading(source="folder/" * 9 + "c.jpg", status="error", message="it is " * 30)))
    heading, face, error, _, long, *_ = lines = screen.getvalue().splitlines()
    assert max(map(len, lines)) <= 80 and long.endswith("folder/c.jpg")
    assert heading.index("source") == face.index("a.jpg: unreliable") == error.index("?[2Jb.jpg")
    assert "fear" in face and "0.50" in face and "error" in error
