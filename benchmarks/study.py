"""People, episodes and the speed of summaries: `python benchmarks/study.py LONDON [PART...]`.

The recordings are composed from the photos of London's test people.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from clips import FPS, VIEWS, compose, head, london_people, write_clip
from scipy.optimize import linear_sum_assignment
from timing import seconds

import askance

SHAPE, HEAD, SEATS = (270, 800), 200, (0.13, 0.38, 0.62, 0.87)
ASKANCE = Path(sys.executable).with_name("askance")


def scenes(london, people, rng):
    """Four scenes, 1.5 s apart. Each has new seats, views and looks, and may lack a person."""
    for scene in range(4):
        seated = dict(zip(people, rng.permutation(SEATS), strict=False))
        if scene % 2:
            del seated[rng.choice(people)]
        views = {person: rng.choice(VIEWS, p=(0.1, 0.2, 0.4, 0.2, 0.1)) for person in seated}
        looks = {person: rng.choice(["neutral", "happiness"]) for person in seated}
        heads = {p: head(london, p, HEAD, views[p], looks[p]) for p in seated}
        script = [{p: (x + 0.003 * n, 0.5) for p, x in seated.items()} for n in range(4)]
        for photo in compose(heads, script, SHAPE):
            yield askance.Photo(photo.pixels, 2 * scene + photo.time_s), seated
        yield askance.Photo(np.full((*SHAPE, 3), 128, np.uint8), 2 * scene + 1), {}


def people(london, folder):
    rng, totals = np.random.default_rng(0), Counter()
    for number in range(50):
        cast = [*rng.choice(london_people(london), 2 + number % 3, replace=False)]
        frames, seats = zip(*scenes(london, cast, rng), strict=True)
        counts = np.zeros((len(cast), len(cast) + 1), int)
        for row in askance.analyze(frames, people=len(cast)):
            if row.status == "ok":
                x, seated = (row.box_x + row.box_w / 2) / SHAPE[1], seats[row.frame]
                shown = min(seated, key=lambda person: abs(seated[person] - x))
                counts[cast.index(shown), -1 if row.person is None else row.person] += 1
        right = counts[linear_sum_assignment(-counts[:, :-1])].sum()
        totals += Counter(
            rows=sum(map(len, seats)), right=right, wrong=counts[:, :-1].sum() - right
        )
    n = totals["rows"]
    print(f"{n} faces: {totals['right'] / n:.1%} right, {totals['wrong'] / n:.2%} wrong person")


def episodes(london, folder):
    """Each person rests for 1 s, smiles for 1.2 s and rests again."""
    for view in ("front", "left_profile"):
        n_right, cast = 0, london_people(london)
        for person in cast:
            heads = {k: head(london, person, HEAD, view, k) for k in ("neutral", "happiness")}
            looks = ["happiness" if FPS <= n < 2.2 * FPS else "neutral" for n in range(3 * FPS)]
            script = [{look: (0.5 + 0.02 * np.sin(n / 5), 0.5)} for n, look in enumerate(looks)]
            clip = write_clip(folder / "smile.mp4", compose(heads, script, (240, 320)), (240, 320))
            for name in ("smile.csv", "episodes.csv"):
                (folder / name).unlink(missing_ok=True)
            subprocess.run([ASKANCE, "predict", clip, "-o", folder / "smile.csv"], **QUIET)
            command = ["summarize", folder / "smile.csv", "--episodes", folder / "episodes.csv"]
            subprocess.run([ASKANCE, *command], **QUIET)
            found = pd.read_csv(folder / "episodes.csv").query("expression == 'happiness'")
            ends = found[["onset_s", "offset_s"]].to_numpy()
            n_right += len(ends) == 1 and abs(ends - (1, 2.2)).max() <= 0.2
        print(
            f"{view}: one episode with both ends within 0.2 s for {n_right} of {len(cast)} people"
        )


def speed(london, folder):
    """A million rows: two people's real rows, over and over, for five and a half hours."""
    cast = london_people(london)[:2]
    looks = ("neutral", "happiness")
    heads = {(p, look): head(london, p, HEAD, "front", look) for p in cast for look in looks}
    script = [
        {(p, looks[n // 25]): (x + n / 1000, 0.5) for p, x in zip(cast, (0.3, 0.7), strict=True)}
        for n in range(50)
    ]
    clip, table = folder / "talk.mp4", folder / "talk.csv"
    write_clip(clip, compose(heads, script, SHAPE), SHAPE)
    subprocess.run([ASKANCE, "predict", clip, "--people", "2", "-o", table], **QUIET)
    rows = pd.read_csv(table, dtype=str)
    rows = rows.iloc[np.arange(10**6) % len(rows)]
    frames = np.arange(len(rows)) // 2
    rows.assign(frame=frames, time_s=frames / FPS).to_csv(table, index=False)
    summarize = [ASKANCE, "summarize", table, "--episodes", folder / "long-episodes.csv"]
    read = [sys.executable, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", table]
    ours, theirs = (seconds(lambda c=c: subprocess.run(c, **QUIET), 1) for c in (summarize, read))
    print(f"A million rows: summarize {ours:.1f} s, pandas.read_csv {theirs:.1f} s")


QUIET = {"check": True, "capture_output": True}

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for part in (people, episodes, speed):
            if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
                part(Path(sys.argv[1]), Path(scratch))
