"""Tables of readings whose every number is known."""

import numpy as np

from askance.analysis.reading import rows_of, table_columns
from askance.faces.face import Face, Result
from askance.inputs.frame import Frame
from askance.io.tables import table_file
from askance.labels import EXPRESSIONS


def face(track, smile=0.0, doubts=(), box=(100, 20, 80, 100)):
    scores = np.array([1 - smile, 0, 0, 0, smile, 0, 0])
    outputs = {"scores": scores, "units": np.full(18, smile)}
    return Face(outputs=outputs, doubts=list(doubts), box=box, track=track, person=track)


def interview(source="talk.mp4"):
    """Ten seconds at ten frames a second. Track 0 smiles from 2 to 4 s, and comes back as track 2.

    Track 1 smiles for one frame, and again while its face is covered.
    """
    for n in range(100):
        faces = (
            [face(0, 0.9 if n == 30 else 0.4 * (20 <= n < 40), box=(20, 30, 80, 100))]
            if n < 50
            else []
        )
        faces += [face(1, float(n == 10 or n >= 80), ["covered"] * (n >= 80), (290, 30, 80, 100))]
        faces += [face(2, box=(20, 30, 80, 100))] * (n >= 70)
        yield Result(Frame(source, n, n / 10), faces)


def write_table(path, results):
    with table_file(path, table_columns(EXPRESSIONS)) as write:
        for result in results:
            for row in rows_of(result, EXPRESSIONS):
                write(row)
    return path
