"""Time every command and public call: `python benchmarks/interfaces.py DATA [WORD...]`.

DATA holds `scans/`, `biwi/`, `truedepth-rgbd/`, `london/`, `video/` and `ict-facekit/`. With
words, only the rows whose name holds one of them run.
The first run after an install includes compiling.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import numpy as np
import pandas as pd
import trimesh
from PIL import Image, ImageOps
from timing import seconds

import askance
from askance.analysis.crops import load_crops
from askance.datasets.faces3d import load_faces
from askance.datasets.load import load_dataset
from askance.io.files import read_file

# A child of this process would start with this process's peak of memory.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, sum(usage[:2]), usage.ru_maxrss / 1024, status >> 8)
"""
COMMANDS = {
    "import numpy": "python -c 'import numpy'",
    "import numba, sklearn.base, trimesh": "python -c 'import numba, sklearn.base, trimesh'",
    "--help": "askance --help",
    "info": "askance info depth",
    "demo": "askance demo -o demo",
    "predict a photo": "askance predict photo-0.5.jpg",
    "predict a 48-megapixel photo": "askance predict photo-48.jpg",
    "predict a depth frame": "askance predict {data}/biwi",
    "predict a scan": "askance predict scan-12k.ply",
    "predict a scan of 3.1M triangles": "askance predict scan-3130k.ply",
    "predict a video of 77 frames": "askance predict {data}/video/again.mkv",
    "predict 45 colour and depth frames": "askance predict {data}/truedepth-rgbd",
    "predict two people into a table": (
        "askance predict {data}/video/head-pose-face-detection-female-and-male.gif --people 2 "
        "-o two.csv"
    ),
    "summarize that table": "askance summarize two.csv --episodes episodes.csv",
    "predict 1,000 crops": "askance predict --cropped --jobs 1 crops/0",
    "predict 10,000 crops": "askance predict --cropped --jobs 1 crops",
    "predict a billion claimed points": "askance predict billion.ply",
    "synth 5 subjects": "askance synth {data}/ict-facekit/ict_facekit.npz -o heads --subjects 5",
    "render them": "askance render heads -o views --yaw 0,45 --pitch 0",
    "train patch-forest on them": "askance train patch-forest heads -o forest",
    "train sparse-pyramid on their views": "askance train sparse-pyramid views -o pyramid",
    "train network on their views": "askance train network views -o network",
    "evaluate a model on them": "askance evaluate model heads --model depth -o report",
    "cross-validate map-network on them": "askance evaluate kfold heads -o kfold",
}


def write_inputs(data: Path) -> None:
    mesh = trimesh.load_mesh(data / "scans/james.obj", process=False)
    for ending in "obj", "stl", "off", "glb":
        trimesh.Trimesh(mesh.vertices, mesh.faces).export(f"scan-12k.{ending}")
    for times in range(5):
        mesh = mesh.subdivide() if times else trimesh.Trimesh(mesh.vertices, mesh.faces)
        if times % 2 == 0:
            mesh.export(f"scan-{len(mesh.faces) // 1000}k.ply")
    Path("billion.ply").write_text(f"ply\nformat ascii 1.0\nelement vertex {10**9}\nend_header\n")
    photo = Image.open(data / "london/002_neutral_front.jpg")
    for name, size in {"0.5": (675, 675), "4.8": (1900, 2530), "48": (6000, 8000)}.items():
        ImageOps.fit(photo, size).save(f"photo-{name}.jpg")
    photo.crop((170, 190, 500, 520)).resize((48, 48)).save("crop.png")
    for number in range(10_000):
        Path(f"crops/{number % 10}").mkdir(parents=True, exist_ok=True)
        os.link("crop.png", f"crops/{number % 10}/{number}.png")


def run(command: str) -> tuple[float, ...]:
    """Seconds, CPU seconds and peak megabytes."""
    program, *arguments = shlex.split(command)
    call = [sys.executable, "-c", LAUNCHER, Path(sys.executable).parent / program, *arguments]
    *costs, status = map(float, subprocess.check_output(call).split())
    assert status == ("billion" in command), f"`{command}` ended with status {status:.0f}"
    return tuple(costs)


def write_long_table(short: str, name: str, n_rows: int) -> None:
    """The rows of a table of two people, over and over."""
    rows = pd.read_csv(short, dtype=str)
    frames = np.arange(n_rows) // 2
    rows = rows.iloc[np.arange(n_rows) % len(rows)].assign(frame=frames, time_s=frames / 25)
    rows.to_csv(name, index=False)


def view(argument: str, *requests: tuple[str, bytes | None]) -> None:
    """Start the page's server, and ask it what the page does as it opens."""
    command = [Path(sys.executable).with_name("askance"), "view", argument, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address = server.stdout.readline().decode().strip()
            for path, body in requests:
                urlopen(f"{address}api/{path}", body).read()
        finally:
            server.terminate()


def page_calls() -> Iterator[tuple[str, Callable[[], object]]]:
    frame = "frame?time_s=0", Path("photo-0.5.jpg").read_bytes()
    yield "view --camera, until its first row", partial(view, "--camera", ("about", None), frame)
    if Path("two.csv").exists():
        write_long_table("two.csv", "long.csv", 10**6)
        opening = [(path, None) for path in ("table", "recordings/0/tracks", "recordings/0/rows")]
        yield "view that table", partial(view, "two.csv", *opening)
        yield "view a table of a million rows", partial(view, "long.csv", *opening)
        summarize = "askance summarize long.csv --episodes long-episodes.csv"
        yield "summarize a table of a million rows", partial(run, summarize)


def calls(data: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    for name in "depth", "photo", "photo-sparse":
        yield f"load_model({name})", partial(askance.load_model, name)
    depth = data / "biwi/frame_00100_depth.bin"
    for path in depth, *sorted(Path().glob("scan-*")), *sorted(Path().glob("photo-*")):
        yield f"read {path.name}", partial(read_file, path)
        yield f"analyze {path.name}, in memory", partial(analyze_all, read_file(path))
        yield f"analyze {path.name}, from its file", partial(analyze_all, path)
    for name in "0.5", "4.8":
        session, rgb = askance.Session(), np.asarray(Image.open(f"photo-{name}.jpg"))
        yield f"Session.process, {name} megapixels", partial(session.process, rgb)
    rng = np.random.default_rng(0)
    atoms = askance.load_model("photo-sparse").dictionary_
    for side in 48, 512:
        grey = np.asarray(Image.open("photo-0.5.jpg").convert("L").resize((side, side)))
        signals = askance.features.dense_sift(grey)
        yield f"dense_sift, {side} pixels", partial(askance.features.dense_sift, grey)
        yield f"lasso, {len(signals):,} signals", partial(askance.features.lasso, signals, atoms)
    if Path("views").exists():
        faces, crops = (
            load_faces(load_dataset("heads"))[0],
            load_crops(load_dataset("views"), 48)[0],
        )
        for name, inputs in {
            "forest": faces,
            "depth": faces,
            "pyramid": crops,
            "photo": crops,
        }.items():
            model = askance.load_model(name)
            for count in 1, 100:
                batch = [inputs[i] for i in rng.integers(len(inputs), size=count)]
                yield f"{model.method} predict_proba, {count}", partial(model.predict_proba, batch)


def analyze_all(source: object) -> None:
    assert [row.status for row in askance.analyze(source)] == ["ok"]


def main(data: Path, words: list[str]) -> None:
    def is_wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    write_inputs(data)
    for name in filter(is_wanted, COMMANDS):
        command = COMMANDS[name].format(data=shlex.quote(str(data)))
        taken, cpu, megabytes = run(command)
        if taken < 2 and " -o " not in command:
            taken, cpu, megabytes = min((taken, cpu, megabytes), run(command), run(command))
        print(f"| {name} | {taken:.2f} s | {cpu:.2f} s of CPU | {megabytes:.0f} MB |", flush=True)
    for name, call in chain(page_calls(), calls(data)):
        if is_wanted(name):
            print(f"| {name} | {1e3 * seconds(call, 3):.1f} ms |", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(folder, sys.argv[2:])
