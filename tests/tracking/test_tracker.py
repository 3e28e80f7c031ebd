import numpy as np
import pytest

from askance.detection.square import Square
from askance.faces.appearance import Appearance
from askance.faces.face import Face
from askance.tracking.tracker import Tracker

ANN, BEN = np.eye(2, dtype=np.float32)
TEXTURES = np.random.default_rng(0).uniform(0, 255, (2, 64, 64))


def face(x, colours):
    texture, stripes = np.tensordot(colours, TEXTURES, 1), np.zeros((64, 64), np.uint8)
    stripes[:, : 20 + 6 * colours.argmax() : 2 + colours.argmax()] = 255
    looks = Appearance(colours / np.linalg.norm(colours), texture, stripes, Square(32, 32, 64))
    return Face(outline=(x, 0, 100, 100), appearance=looks)


def head(x, in_frame=True):
    return Face(head=np.array([x, 0, -1.0]), outline=(500 * x, 0, 100, 100) if in_frame else None)


def follow(frames, fps=25):
    tracker = Tracker()
    for n, faces in enumerate(frames):
        tracker.assign(faces, n / fps)
    return [[face.track for face in faces] for faces in frames]


@pytest.mark.parametrize("step", [2, 10, 30])
def test_people_who_cross_keep_their_tracks(step):
    """Ben passes behind Ann: hers spills into his looks, and then she hides him."""
    frames = []
    for x in range(-240, 241, step):
        covered = max(1 - abs(x) / 60, 0)
        behind = [face(-x, (1 - covered) * BEN + covered * ANN)] if covered < 0.8 else []
        frames.append([face(x, ANN), *behind])
    tracks = follow(frames)
    assert {found[0] for found in tracks} == {0}
    assert all(0 not in found[1:] for found in tracks)


def test_another_person_in_the_same_place_gets_another_track():
    assert follow([[face(0, ANN)], [face(0, BEN)], [], [face(5, ANN)]]) == [[0], [1], [], [0]]


def test_twins_are_told_apart_by_their_course():
    frames = [[face(x, ANN), face(-x, ANN)] for x in range(-210, 211, 20)]
    assert follow(frames) == [[0, 1]] * len(frames)


def test_a_track_ends_after_a_second_out_of_view():
    assert follow([[head(0)], *[[]] * 20, [head(0)]])[-1] == [0]
    assert follow([[head(0)], *[[]] * 30, [head(0)]])[-1] == [1]


def test_frames_may_be_minutes_apart():
    assert follow([[face(0, ANN)], [face(200, ANN)]], fps=0.01) == [[0], [0]]


def test_a_head_cannot_jump_but_a_scans_units_say_nothing():
    assert follow([[head(0)], [head(1)]]) == [[0], [1]]
    assert follow([[head(0, False)], [head(1, False)]]) == [[0], [0]]
