import numpy as np
import pytest
import rgbd
from heads import head
from portraits import portrait, scene, stranger, write_clip
from threadpoolctl import threadpool_info, threadpool_limits

from askance import DepthFrame, Photo, Scan, Session, UsageError, analyze
from askance.faces import in_depth
from askance.geometry.sensor import KINECT

FRAMES = [scene((portrait(), 10 + 6 * n), *[(stranger(), 270)] * (n > 2)) for n in range(9)]


@pytest.mark.parametrize(
    "options", [{}, {"sequence": 25}, {"sequence": 5, "every": 2, "prior": "anger=9"}]
)
@pytest.mark.parametrize("is_timed", [False, True])
def test_a_session_gives_the_rows_of_analyze(options, is_timed):
    frames = [Photo(frame, n / 10 if is_timed else None) for n, frame in enumerate(FRAMES)]
    session = Session(**options)
    assert [row for frame in frames for row in session.process(frame)] == list(
        analyze(frames, **options)
    )


def test_smoothing_looks_only_backwards():
    frames = [Photo(frame, n / 10) for n, frame in enumerate(FRAMES)]
    plain = [row for row in analyze(frames) if row.track == 0]
    session = Session(smooth=0.2)
    for n, frame in enumerate(frames):
        row, past = session.process(frame)[0], plain[max(n - 2, 0) : n + 1]
        assert row.p_neutral == pytest.approx(np.mean([r.p_neutral for r in past]))
        assert row.au12 == pytest.approx(np.mean([r.au12 for r in past]))


def test_a_baseline_is_taken_from_the_last_frame_and_forgotten_on_reset():
    session, angry = Session(sequence=10), DepthFrame(rgbd.depth("anger"), KINECT)
    with pytest.raises(UsageError, match="showed none"):
        session.set_baseline()
    assert session.process(angry)[0].expression == "anger"
    session.set_baseline()
    assert [(row.frame, row.expression) for row in session.process(angry)] == [(1, "neutral")]
    session.reset()
    assert [(row.frame, row.expression) for row in session.process(angry)] == [(0, "anger")]


def test_threads_change_no_number(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", FRAMES * 2)
    assert list(analyze(clip, n_jobs=3)) == list(analyze(clip))


@pytest.mark.parametrize("scale", [1, 2])
def test_colour_and_depth_give_one_row_with_a_box_and_a_position(scale):
    frame = DepthFrame(rgbd.depth(), KINECT, color=rgbd.colour(scale=scale))
    (both,), (colour,), (depth,) = (analyze(frame, model=name) for name in (None, "photo", "depth"))
    assert (both.box_x, both.head_z) == (colour.box_x, pytest.approx(depth.head_z, abs=0.003))
    assert colour.head_z is depth.box_x is None and both.model == f"{colour.model} + {depth.model}"


def test_either_stream_carries_the_track_when_the_other_is_lost():
    depth, colour = rgbd.depth(), rgbd.colour()
    shown = [
        (depth, colour),
        (depth, 0 * colour),
        (depth, colour),
        (0 * depth, colour),
        (depth, colour),
    ]
    rows = list(analyze(DepthFrame(d, KINECT, n / 30, c) for n, (d, c) in enumerate(shown)))
    assert [(row.frame, row.track) for row in rows] == [(n, 0) for n in range(5)]
    assert [(row.box_x is None, row.head_z is None) for row in rows[1:4]] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_a_spoiled_stream_has_little_say():
    covered = rgbd.colour().copy()
    covered[262:350, 240:400] = 90, 140, 200
    (row,) = analyze(DepthFrame(rgbd.depth("surprise"), KINECT, color=covered))
    assert row.expression == "surprise" and row.confidence > 0.8 and row.reliable


def test_a_scan_with_colours_is_read_both_ways():
    scan = head("happiness")[0]
    colours = np.uint8(np.clip(160 + scan.points[:, [2]] * [1, 0.8, 0.7], 0, 255))
    (row,) = analyze(Scan(scan.points, scan.triangles, colours=colours))
    assert (row.expression, row.box_x) == ("happiness", None) and " + " in row.model


def test_3d_work_runs_on_one_blas_thread_and_leaves_the_limit_as_it_was(monkeypatch):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, shows_enough = [], in_depth.shows_enough
    monkeypatch.setattr(
        in_depth, "shows_enough", lambda h: seen.append(counts()) or shows_enough(h)
    )
    with threadpool_limits(2):
        next(analyze(head("neutral")[0]))
        assert seen == [{1}] and 2 in counts()


def test_people_are_joined_across_absences_and_seats():
    ann, ben = portrait(), stranger()
    acts = [((ann, 0), (ben, 270)), ((ann, 0),), (), ((ben, 0),), ((ben, 0), (ann, 270))]
    frames = [scene(*act) for act in acts for _ in range(4)]
    rows = [row for row in analyze(frames, sequence=2, people=2) if row.status == "ok"]
    assert len({row.track for row in rows}) == 4
    for row in rows:
        assert row.person == ((row.box_x > 200) != (row.frame >= 12))


def test_a_track_that_cannot_be_anybody_is_left_and_said(caplog):
    frames = [scene((portrait(), 0))] * 3 + [scene((portrait(), 0), (stranger(), 270))] * 2
    assert {(r.track, r.person) for r in analyze(frames, sequence=2, people=1)} == {
        (0, 0),
        (1, None),
    }
    assert "1 of 2 tracks" in caplog.text
