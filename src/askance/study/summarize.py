"""`askance summarize`: from a saved table and its corrections to results. It reads no video."""

import logging
import sys
from dataclasses import asdict
from pathlib import Path, PureWindowsPath

import pandas as pd

from askance.analysis.record import (
    RECORD,
    RunRecord,
    Unchanged,
    read_record,
    record_path,
    source_path,
    table_outputs,
)
from askance.errors import InputError, UsageError
from askance.io.outputs import check_outputs
from askance.io.tables import WriteRow, check_table_name, stdout_csv
from askance.study.corrections import corrected, read_corrections
from askance.study.episodes import COLUMNS, EpisodeRule, find_episodes
from askance.study.events import read_events
from askance.study.people import ByPerson
from askance.study.readings import read_readings
from askance.study.statistics import by_event, by_person

_ELAN = Unchanged("file of episodes", "")
_log = logging.getLogger("askance")


def summarize(
    table: Path,
    rule: EpisodeRule,
    output: Path | None = None,
    episodes_file: Path | None = None,
    events_file: Path | None = None,
) -> None:
    """Write a row for each person, or with events for each person and event; and the episodes."""
    if episodes_file and episodes_file.suffix.lower() not in (".csv", ".tsv", ".jsonl", ".eaf"):
        raise UsageError(f"episodes go to a .csv, .tsv, .jsonl or .eaf file; got '{episodes_file}'")
    if output:
        check_table_name(output)
    readings = read_readings(table)
    edits = read_corrections(table, readings)
    people = ByPerson.of(corrected(readings, edits))
    if not len(people.names):
        raise InputError(f"{table} holds no face")
    if (episodes_file or events_file) and readings.faces["time_s"].isna().all():
        raise InputError(f"episodes and events need times, and {table} has none: see --sequence")
    episodes = find_episodes(people, rule)
    if events_file:
        summary = by_event(
            people, episodes, read_events(events_file, people.names["source"].unique().tolist())
        )
    else:
        summary = by_person(people, episodes)

    is_elan = bool(episodes_file and episodes_file.suffix.lower() == ".eaf")
    tables = [(output, summary), (None if is_elan else episodes_file, episodes[list(COLUMNS)])]
    elan_files = _elan_files(episodes_file, people) if episodes_file and is_elan else {}
    outputs = [pair for path, rows in tables if path for pair in table_outputs(path, list(rows))]
    outputs += [
        pair for p in elan_files.values() for pair in ((p, _ELAN), (record_path(p), RECORD))
    ]
    check_outputs(outputs, filter(None, (table, events_file)))

    options = asdict(rule) | {"events": events_file, "corrections": len(edits)}
    record = RunRecord("summarize", [table], options, earlier := read_record(table))
    record.is_finished = True
    for path, rows in tables:
        if path:
            with record.table(path, list(rows)) as write:
                _write(rows, write)
    for source, path in elan_files.items():
        from askance.study.elan import write_elan

        own = people.names["person"][people.names["source"] == source].tolist()
        with record.beside(path):
            write_elan(
                path,
                source_path(table, earlier, source),
                own,
                episodes[episodes["source"] == source],
            )
    if output is None:
        _show(summary)
    _log.info(
        "People: %d. Episodes: %d. Corrections used: %d.",
        len(people.names),
        len(episodes),
        len(edits),
    )


def _elan_files(path: Path, people: ByPerson) -> dict[str, Path]:
    """An ELAN file has one timeline, so several recordings get a file each."""
    faces = people.readings.faces
    sources = faces["recording"][faces["time_s"].notna()].unique().tolist()
    stems = [PureWindowsPath(source).stem for source in sources]
    if len(set(map(str.casefold, stems))) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return {
        source: path.with_stem(f"{path.stem}-{stem}") if len(sources) > 1 else path
        for source, stem in zip(sources, stems, strict=True)
    }


def _write(table: pd.DataFrame, write: WriteRow) -> None:
    names, cells = list(table), table.astype(object).where(table.notna(), None)
    for row in zip(*(cells[name].tolist() for name in names), strict=True):
        write(dict(zip(names, row, strict=True)))


def _show(summary: pd.DataFrame) -> None:
    """A pipe gets CSV, and a terminal the main columns."""
    if not sys.stdout.isatty():
        _write(summary, stdout_csv(list(summary)))
        return
    main = ["person", "event", "frames", "missing_share", "expression", "source"]
    text = summary[[name for name in main if name in summary]].to_string(
        index=False, float_format="%.2f", na_rep="", max_colwidth=22
    )
    print("".join(c if c.isprintable() or c == "\n" else "?" for c in text))
