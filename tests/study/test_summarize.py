import re
from io import StringIO
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pympi import Eaf
from tables import face, interview, write_table

from askance import InputError
from askance.faces.face import Result
from askance.inputs.frame import Frame
from askance.study.corrections import Edit, corrected, write_corrections
from askance.study.episodes import EpisodeRule, find_episodes
from askance.study.people import ByPerson
from askance.study.readings import read_readings


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(Path("a.csv"), interview())


@pytest.fixture
def summary(command):
    def run(*arguments):
        result = command("summarize", *arguments)
        assert result.status == 0, result.err
        return pd.read_csv(StringIO(result.out))

    return run


def test_a_row_for_each_person_leaves_out_what_is_not_reliable(summary, table):
    people = summary(table, "--episodes", "episodes.csv")
    assert (list(people.person), list(people.frames)) == ([0, 1, 2], [50, 100, 30])
    assert list(people.missing_share) == [0, 0.2, 0] and list(people.episodes_happiness) == [
        1,
        0,
        0,
    ]
    assert list(people.p_happiness) == list(people.au12) == pytest.approx([8.5 / 50, 1 / 80, 0])
    assert pd.read_csv("episodes.csv").to_numpy().tolist() == [
        ["talk.mp4", 0, "happiness", 2, 4, 2, 3, 0.9]
    ]


@given(st.lists(st.sampled_from([0, 0.35, 0.6]), min_size=2, max_size=40))
def test_episodes_are_what_a_plain_state_machine_finds(tmp_path_factory, smiles):
    results = (
        Result(Frame("a.mp4", n, n / 10), [face(0, smile)]) for n, smile in enumerate(smiles)
    )
    path = write_table(tmp_path_factory.getbasetemp() / "episodes.csv", results)
    found = find_episodes(ByPerson.of(read_readings(path)), EpisodeRule(max_gap=0.1))
    levels = "".join({0: "_", 0.35: "-", 0.6: "^"}[smile] for smile in smiles)
    runs = [
        run for run in re.finditer(r"[-^]+(_[-^]+)*", levels) if "^" in run[0] and len(run[0]) >= 3
    ]
    assert np.rint(10 * found[["onset_s", "offset_s"]].to_numpy(float)).tolist() == [
        list(run.span()) for run in runs
    ]


@pytest.mark.parametrize(
    "text",
    [
        "onset_s,offset_s,event,source\n2,4,joke,talk\n6,8,=pause,TALK.MP4\n",
        "onset\tduration\ttrial_type\n2\t2\tjoke\n6\t2\t=pause\n",
        "\ufeffMy events\r\nOnset (s);Offset (s);Event\r\n2,0;4,0;joke\r\n;;\r\n6;8;=pause\r\n",
    ],
)
def test_events_give_a_row_for_each_person_and_event(summary, table, text):
    Path("events.tsv").write_text(text, "utf-8", newline="")
    rows = summary(table, "--events", "events.tsv")
    assert list(rows.event) == ["joke", "'=pause"] * 3 and list(rows.frames) == [
        20,
        0,
        20,
        20,
        0,
        10,
    ]
    assert rows.p_happiness[0] == pytest.approx(8.5 / 20) and np.isnan(rows.p_happiness[1])


def test_an_event_of_an_unknown_recording_is_refused(command, table):
    Path("events.csv").write_text("onset_s,offset_s,event,source\n2,4,joke,tlak.mp4\n")
    run = command("summarize", table, "--events", "events.csv")
    assert run.status == 1 and "row 2" in run.err and "tlak.mp4" in run.err


@pytest.mark.parametrize("form", ["german", "sorted", "tsv", "jsonl", "version 0.2"])
def test_a_table_that_was_saved_again_gives_the_same_summary(summary, table, form):
    rows, path = pd.read_csv(table), Path("b.csv")
    if form == "german":
        rows["reliable"] = rows.reliable.map({True: "WAHR", False: "FALSCH"})
        path.write_text(
            "\ufeffStudie 1;;\r\n" + rows.to_csv(sep=";", decimal=",", index=False) + ";;;\r\n",
            "utf-8",
        )
    elif form in ("tsv", "jsonl"):
        path = write_table(path.with_suffix(f".{form}"), interview())
    else:
        (rows.sort_values("p_happiness") if form == "sorted" else rows.loc[:, :"box_h"]).to_csv(
            path, index=False
        )
    found = summary(path)
    pd.testing.assert_frame_equal(found, summary(table)[found.columns])


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (",0.9,", ",0.9.1,", "row 20: time_s must be a number"),
        (",false,", ",maybe,", "true or false"),
        ("time_s", "time", "'time_s'"),
    ],
)
def test_what_is_wrong_with_a_table_is_named(command, table, old, new, told):
    table.write_text(table.read_text().replace(old, new, 1))
    run = command("summarize", table)
    assert run.status == 1 and told in run.err


def test_elan_gets_a_tier_for_each_person_and_a_file_for_each_recording(command, table):
    write_table(table, chain(interview(), interview("in/é.mov")))
    for _ in range(2):
        assert command("summarize", table, "--episodes", "out/e.eaf").status == 0
    document = Eaf("out/e-talk.eaf")
    assert list(document.get_tier_names()) == ["0", "1", "2"] and Path("out/e-é.eaf").exists()
    assert document.get_annotation_data_for_tier("0") == [(2000, 4000, "happiness")]
    assert document.get_linked_files()[0]["MEDIA_URL"] == Path("talk.mp4").resolve().as_uri()
    document.add_annotation("1", 0, 10, "my own note")
    document.to_file("out/e-talk.eaf")
    assert command("summarize", table, "--episodes", "out/e.eaf").status == 2


def test_corrections_are_used_while_they_fit_the_table(command, summary, table):
    edits = [
        Edit("join", "talk.mp4", 2, other=0),
        Edit("name", "talk.mp4", 0, name="Zoë"),
        Edit("split", "talk.mp4", 1, frame=80),
        Edit("drop", "talk.mp4", 3),
    ]
    write_corrections(table, read_readings(table), edits)
    assert summary(table)[["person", "tracks", "frames"]].to_numpy().tolist() == [
        ["Zoë", "0 2", 80],
        ["1", "1", 80],
    ]
    write_table(table, list(interview())[:60])
    assert "other tracks" in command("summarize", table).err


def test_two_faces_of_one_frame_cannot_be_one_person(table):
    with pytest.raises(InputError, match="both are in frame 0"):
        corrected(read_readings(table), [Edit("join", "talk.mp4", 1, other=0)])


def test_a_sequence_of_files_is_one_recording_and_photos_are_each_their_own(summary, table):
    frames = [Frame(f"seq/{n}.png", n, n / 2) for n in range(3)] + [
        Frame(f"photos/{n}.png") for n in range(2)
    ]
    write_table(table, (Result(frame, [face(0)]) for frame in frames))
    assert list(summary(table).source) == ["seq", "photos/0.png", "photos/1.png"]
