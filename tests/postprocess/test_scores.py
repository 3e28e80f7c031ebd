"""What is done to a track's scores: prior, baseline, smoothing, summary and timeline."""

import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askance import Reading, UsageError
from askance.analysis.reading import as_reading, rows_of
from askance.analysis.summary import Summary
from askance.drawing.timeline import Timeline
from askance.faces.face import Face, Result
from askance.inputs.frame import Frame, Stream
from askance.postprocess.baseline import Baseline, frame_range, rests_by_model
from askance.postprocess.prior import prior_weights, weigh
from askance.postprocess.smoothing import smoothed

LABELS = ("neutral", "anger", "=in pain")


def face(scores, track=0, **facts):
    return Face(
        outputs={"scores": np.divide(scores, sum(scores))}, track=track, person=track, **facts
    )


def result(faces, frame=0):
    return Result(Frame("clip", frame, frame / 10, Stream("clip")), list(faces))


def readings(results):
    return [as_reading(row) for each in results for row in rows_of(each, LABELS)]


def against(resting, *shown):
    baseline = Baseline(LABELS, None, rests_by_model([result([face(resting)])], LABELS))
    return readings(baseline.applied(result([face(scores)]) for scores in shown))


def scores(reading):
    return list(reading.probabilities.values())


def test_any_class_name_is_a_column_of_a_frozen_dataclass():
    (reading,) = readings([result([face([1, 1, 2])])])
    table = pd.DataFrame(iter([reading]))
    assert list(table.columns[8:13]) == [
        "confidence",
        "p_neutral",
        "p_anger",
        "p_=in pain",
        "reliable",
    ]
    assert (table.expression[0], table["p_=in pain"][0]) == ("=in pain", 0.5)
    assert isinstance(reading, Reading)
    assert pickle.loads(pickle.dumps(reading)) == reading != replace(reading, frame=1)
    with pytest.raises(FrozenInstanceError):
        setattr(reading, "p_=in pain", 0)


def test_a_prior_follows_bayes_rule():
    weigh(shown := face([0.2, 0.4, 0.4]), prior_weights("Angry=0.5, =in pain=3", LABELS))
    (reading,) = readings([result([shown])])
    assert scores(reading) == pytest.approx(np.array([0.2, 0.2, 1.2]) / 1.6)
    assert (reading.expression, reading.confidence) == ("=in pain", pytest.approx(0.75))


@pytest.mark.parametrize(
    "prior", ["bored=1", "anger", "anger=-1", "anger=nan", dict.fromkeys(LABELS, 0)]
)
def test_a_wrong_prior_is_refused(prior):
    with pytest.raises(UsageError, match="prior"):
        prior_weights(prior, LABELS)


def test_a_resting_frown_is_not_anger_but_a_deeper_one_is():
    resting = [0.3, 0.69, 0.01]
    rest, frown, pain = against(resting, resting, [0.01, 0.98, 0.01], [0.2, 0.1, 0.7])
    assert [rest.expression, frown.expression, pain.expression] == list(LABELS)
    assert scores(pain)[2] / pain.p_neutral == pytest.approx(0.7 / 0.2)


def test_a_plainly_neutral_baseline_changes_nothing():
    (reading,) = against([0.98, 0.01, 0.01], [0.2, 0.5, 0.3])
    assert scores(reading) == pytest.approx([0.2, 0.5, 0.3])


def test_action_units_are_measured_from_the_resting_face():
    faces = [face([1, 0, 0]) for _ in range(3)]
    for each, strength in zip(faces, (0.2, 0.6, 0.1), strict=True):
        each.outputs["units"] = np.full(18, strength)
    results = Baseline(LABELS, range(1), {}).applied(result([f], n) for n, f in enumerate(faces))
    assert [row.au04 for row in readings(results)] == pytest.approx([0, 0.5, 0])


def test_each_track_has_its_own_baseline_frames():
    frown, calm = [0.3, 0.69, 0.01], [0.98, 0.01, 0.01]
    results = [result([face(frown), face(calm, 1)], n) for n in range(3)]
    results.append(result([face(frown, track) for track in range(3)], 3))
    rows = readings(Baseline(LABELS, range(1, 3), {}).applied(results))
    assert [r.expression for r in rows] == ["neutral"] * 7 + ["anger"] * 2
    assert [bool(r.message) for r in rows] == [False] * 8 + [True]


def test_what_names_frames():
    assert frame_range("5:30") == frame_range((5, 30)) == frame_range(range(5, 30)) == range(5, 30)
    assert frame_range("C:/rest.jpg") is frame_range(("a.jpg", "b.jpg")) is None
    for wrong in "5:5", "0:1.5", "-1:4", (-1, 4), "0s:2s":
        with pytest.raises(UsageError, match="frame numbers"):
            frame_range(wrong)


@given(st.lists(st.sets(st.integers(0, 2)), max_size=30), st.sampled_from([0.05, 0.2, 0.7, 10]))
def test_smoothing_is_the_centred_mean_within_a_track(frames, seconds):
    rng = np.random.default_rng(0)
    results = [
        result([face(rng.random(3), t) for t in tracks], n) for n, tracks in enumerate(frames)
    ]
    rows = readings(results)
    for before, after in zip(rows, readings(smoothed(results, seconds)), strict=True):
        if before.track is None:
            assert after == before
            continue
        near = [r for r in rows if abs(r.frame - before.frame) <= 5 * seconds]
        own = [scores(r) for r in near if r.track == before.track]
        assert scores(after) == pytest.approx(np.mean(own, axis=0))


def test_smoothing_looks_only_half_a_window_ahead():
    results = (result([face([1, 1, 1])], n) for n in range(100))
    next(smoothed(results, 1.0))
    assert next(results).frame.number == 7


def test_a_summary_row():
    summary = Summary("clip", LABELS)
    summary.add(result([face([1, 0, 0])], 2))
    summary.add(result([face([0.4, 0.6, 0], doubts=["blurred"]), face([0, 1, 0], 1)], 5))
    first, second = summary.rows()
    assert [first[name] for name in ("frames", "start_s", "last_frame")] == [2, 0.2, 5]
    assert (first["p_neutral"], first["share_anger"], first["reliable_share"]) == (0.7, 0.5, 0.5)
    assert (second["track"], second["person"]) == (1, 1)


def test_a_long_timeline_keeps_its_shape_in_few_points():
    timeline = Timeline(LABELS)
    for n in [*range(2000), *range(3000, 5000)]:
        timeline.add(result([face([1, 0, 0] if n < 2000 else [0, 1, 0])], n))
    (page,) = timeline.pages("clip")
    times, neutral = page.axes[0].lines[0].get_data()
    assert len(times) < 1100 and np.isnan(times).sum() == 1
    assert set(neutral[times < 200]) == {1} and set(neutral[times > 300]) == {0}
