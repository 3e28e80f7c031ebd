"""Photos and video on one core, beside MediaPipe's Face Landmarker and another askance.

    python benchmarks/photo_speed.py LONDON MEDIAPIPE_PYTHON FACE_LANDMARKER_TASK [--other COMMAND]

MEDIAPIPE_PYTHON has `mediapipe==0.10.21`. COMMAND is another install's `askance`. Linux only.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from clips import compose, head, london_people, write_clip
from PIL import Image, ImageOps

SETUPS = {
    "askance": """
import askance
def read(paths):
    return sum(row.status == "ok" for row in askance.analyze(paths))
""",
    "MediaPipe": """
import mediapipe as mp
from mediapipe.tasks.python import BaseOptions, vision
def landmarker(**more):
    options = vision.FaceLandmarkerOptions(BaseOptions(task), output_face_blendshapes=True, **more)
    return vision.FaceLandmarker.create_from_options(options)
stills = landmarker()
def read(paths):
    if not paths[0].endswith(".mp4"):
        return sum(len(stills.detect(mp.Image.create_from_file(p)).face_blendshapes) for p in paths)
    moving, count = landmarker(running_mode=vision.RunningMode.VIDEO, num_faces=2), 0
    video = cv2.VideoCapture(paths[0], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (frame := video.read()[1]) is not None:
        image = mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
        found = moving.detect_for_video(image, round(video.get(cv2.CAP_PROP_POS_MSEC)))
        count += len(found.face_blendshapes)
    return count
""",
}
PROGRAM = """
import cv2, sys, time
cv2.setNumThreads(1)
task, first, *paths = sys.argv[1:]
{setup}
read([first])
start = time.perf_counter()
print(read(paths), time.perf_counter() - start)
"""
CORE = str(min(os.sched_getaffinity(0)))
N_FRAMES = 500


def run(command):
    """Its output and its seconds."""
    start = time.perf_counter()
    done = subprocess.run(["taskset", "-c", CORE, *command], capture_output=True, check=True)
    return done.stdout, time.perf_counter() - start


def write_inputs(london, folder):
    """Each input's files, and how many pictures they hold."""
    photos = sorted(london.glob("*.jpg"))
    facing = [path for path in photos if "profile" not in path.name]  # MediaPipe misses profiles
    for name, size, paths in (
        ("usual", (562, 762), facing[:600]),
        ("large", (3000, 4000), facing[:9]),
    ):
        (folder / name).mkdir()
        for path in paths:
            ImageOps.fit(Image.open(path), size).save(folder / name / path.name, quality=92)
    heads = {person: head(london, person, 500) for person in london_people(london)[:2]}
    script = [
        {
            p: (x + 0.08 * np.sin(n / 20), 0.5 + 0.05 * np.sin(n / 7))
            for p, x in zip(heads, (0.3, 0.7), strict=True)
        }
        for n in range(N_FRAMES)
    ]
    clip = write_clip(folder / "two.mp4", compose(heads, script, (720, 1280)), (720, 1280))
    usual, large = (sorted((folder / name).iterdir()) for name in ("usual", "large"))
    return {
        "562 × 762 photos": (usual, len(usual)),
        "12-megapixel photos": (large, len(large)),
        "720p video of two people": ([clip], N_FRAMES),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("london", "mediapipe_python", "task"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--other", type=Path)
    args = parser.parse_args()
    pythons = {"askance": sys.executable, "MediaPipe": args.mediapipe_python}
    commands = {"askance": Path(sys.executable).with_name("askance"), "other": args.other}
    with TemporaryDirectory() as folder:
        inputs = write_inputs(args.london, Path(folder))
        first = inputs["562 × 762 photos"][0][0]
        for what, (paths, count) in inputs.items():
            print(f"{count} {what}" if paths[1:] else f"{count} frames of {what}")
            for name, python in pythons.items():
                program = PROGRAM.format(setup=SETUPS[name])
                n_faces, taken = run([python, "-c", program, args.task, first, *paths])[0].split()
                print(f"  {name}: {1e3 * float(taken) / count:.1f} ms each, {int(n_faces)} faces")
            for name, command in commands.items():
                if command:
                    taken = run(
                        [command, "predict", *paths, "--jobs=1", "-o", f"{folder}/{name}.csv"]
                    )[1]
                    print(f"  {name}, whole command: {taken:.1f} s")


if __name__ == "__main__":
    main()
