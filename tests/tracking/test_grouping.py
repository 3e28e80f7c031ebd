import numpy as np

from askance.tracking.grouping import group_tracks


def grouped(pairs, n_tracks, n_people, lengths=None):
    distances = np.full((n_tracks, n_tracks), 1.6)
    for (i, j), distance in (pairs | {(n, n): np.inf for n in range(n_tracks)}).items():
        distances[i, j] = distances[j, i] = distance
    return sorted(group_tracks(distances, np.array(lengths or [100] * n_tracks), n_people))


def test_a_known_track_places_its_company():
    together = {(0, 1): np.inf, (2, 3): np.inf}
    assert grouped(together | {(0, 2): 0.6, (0, 3): 1.2, (1, 3): 1.3}, 4, 2) == [[0, 2], [1, 3]]


def test_a_track_that_is_like_both_people_gets_neither():
    assert grouped({(0, 1): np.inf, (0, 2): 1.0, (1, 2): 1.01}, 3, 2) == [[0], [1]]


def test_a_passer_by_does_not_take_the_place_of_someone_who_stays():
    pairs = {(0, 3): np.inf, (0, 1): np.inf, (0, 2): np.inf, (1, 2): 0.9, (1, 3): 2, (2, 3): 2}
    assert grouped(pairs, 4, 2, [900, 400, 400, 3]) == [[0], [1, 2]]
