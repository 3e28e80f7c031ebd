"""The manual's examples run, on small stand-ins for the files that they name."""

import json
import re
import shlex
import shutil
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rgbd
import trimesh
from heads import head
from PIL import Image
from portraits import portrait, scene, stranger, write_clip
from tables import interview, write_table
from toy_databases import write_bosphorus, write_bu3dfe, write_kdef
from toy_scans import EYES, SMALL_SETTINGS, toy_face, write_scans

from askance.cli import COMMANDS

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(rf"(?sm)^```python\n(.*?)^```|^askance ((?:{'|'.join(COMMANDS)}) [^\n]*)")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(page.read_text("utf-8"))
]
# Added to the calls that would take minutes.
SHORTER = {
    "synth": ["--subjects=2"],
    "map-experts": ["--set=n_views=2", "--set=n_experts=2"],
    "sparse-pyramid": SMALL_SETTINGS["sparse-pyramid"],
    "evaluate": ["--quick"],
    **dict.fromkeys(("set2", "frontal", "cross"), SMALL_SETTINGS["patch-forest"]),
}
PICTURE = scene((portrait(), 140))


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    pictures = {"resting.jpg": PICTURE, "photos/a.jpg": PICTURE}
    for label, face in ("calm", portrait()), ("bored", stranger()):
        pictures |= {f"faces/{label}/{n}.png": scene((face, 31 * n)) for n in range(5)}
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    write_clip(folder / "interview.mp4", [PICTURE] * 4)
    shutil.copytree(folder / "faces", folder / "my-photos")
    write_scans(folder / "scans", range(5))
    trimesh.Trimesh(*astuple(head("neutral")[0])[:2]).export(folder / "scan.ply")
    write_bu3dfe(folder / "BU_3DFE", 5)
    write_bosphorus(folder / "Bosphorus", 5)
    write_kdef(folder / "KDEF")
    (folder / "kinect").mkdir()
    np.save(folder / "kinect/frame_0.npy", np.full((480, 640), 2000, np.uint16))
    camera = {"width": 640, "height": 480, "intrinsic_matrix": [576, 0, 0, 0, 576, 0, 320, 240, 1]}
    (folder / "kinect/intrinsics.json").write_text(json.dumps(camera))
    for stream, ending, pixels in (("color", "jpg", rgbd.colour()), ("depth", "png", rgbd.depth())):
        (folder / "recording" / stream).mkdir(parents=True)
        for number in range(2):
            Image.fromarray(pixels).save(folder / f"recording/{stream}/{number:06}.{ending}")
    (folder / "recording/intrinsic.json").write_text(json.dumps(rgbd.CAMERA))
    (folder / "events.csv").write_text("onset_s,offset_s,event\n0,60,small talk\n")
    np.savez(folder / "face.npz", points=toy_face(0, "neutral", 0), eyes=EYES)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, users_files, command, monkeypatch, request, tmp_path):
    monkeypatch.chdir(shutil.copytree(users_files, tmp_path / "files"))
    monkeypatch.setattr("askance.viewer.server.serve", lambda *arguments: None)
    webcam = SimpleNamespace(read=lambda: (True, PICTURE[..., ::-1]))
    monkeypatch.setattr("cv2.VideoCapture", lambda number: webcam)
    if page.name == "study.md":
        write_table(Path("readings.csv"), interview("interview.mp4"))
    names = {}
    for python, call in EXAMPLE.findall(page.read_text("utf-8")):
        if python:
            exec(python, names)
            continue
        if "ICT-FaceKit" in call:
            face_model = request.getfixturevalue("test_data") / "ict-facekit/ict_facekit.npz"
            call = call.replace("ICT-FaceKit", shlex.quote(str(face_model)))
        if "tcp://HOST:8786" in call:
            call = call.replace("tcp://HOST:8786", request.getfixturevalue("scheduler"))
        words = shlex.split(call.replace(" /data/", " "), comments=True)
        run = command(*words, *SHORTER.get(words[0], ()), *SHORTER.get(words[1], ()))
        assert run.status == 0, f"{call}\n{run.err}"
