"""Time and memory of tracked video: `python benchmarks/video.py LONDON_FOLDER [--memory]`."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from clips import compose, head, london_people, swaying, write_clip

ASKANCE = Path(sys.executable).with_name("askance")


def speed(london: Path, folder: Path) -> None:
    """Two minutes of two people at 720p, on one core and on two."""
    people, shape = london_people(london)[:2], (720, 1280)
    script = [
        {
            p: (x + 0.08 * np.sin(n * np.pi / 25), 0.5)
            for p, x in zip(people, (0.3, 0.7), strict=True)
        }
        for n in range(250)
    ]
    frames = compose({person: head(london, person, 500) for person in people}, script, shape)
    clip = looped(write_clip(folder / "10s.mp4", frames, shape), 12, folder / "long.mp4")
    for jobs, cores in ((1, "0"), (2, "0,1")):
        command = [ASKANCE, "predict", clip, f"--jobs={jobs}", "-o", folder / f"{jobs}.csv"]
        start = time.perf_counter()
        subprocess.run(["taskset", "-c", cores, *command], check=True, capture_output=True)
        print(f"--jobs {jobs}: {time.perf_counter() - start:.1f} s")
    print("the same rows:", (folder / "1.csv").read_bytes() == (folder / "2.csv").read_bytes())


def memory(london: Path, folder: Path) -> None:
    """Peak memory of the command, on a clip in which a new track starts every 10 seconds."""
    person, shape = london_people(london)[0], (240, 320)
    script = swaying(person, 200) + [{}] * 50
    short = write_clip(
        folder / "10s.mp4", compose({person: head(london, person, 200)}, script, shape), shape
    )
    for minutes in (3, 30):
        clip = looped(short, 6 * minutes, folder / f"{minutes}.mp4")
        tables = ["-o", folder / "rows.csv", "--summary", folder / "tracks.csv"]
        run = subprocess.Popen([ASKANCE, "predict", clip, "--smooth", "1", "--every", "5", *tables])
        usage = os.wait4(run.pid, 0)[2]
        print(f"{minutes} minutes: peak {usage.ru_maxrss / 1024:.0f} MB in {usage.ru_utime:.0f} s")


def looped(clip: Path, times: int, path: Path) -> Path:
    """The clip over and over, without encoding it again."""
    with av.open(path, "w") as output:
        stream = None
        for turn in range(times):
            with av.open(clip) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(10 * turn / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    output.mux(packet)
    return path


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        (memory if "--memory" in sys.argv else speed)(Path(sys.argv[1]), Path(scratch))
