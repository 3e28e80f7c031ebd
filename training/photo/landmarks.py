"""Step 2: have MediaPipe find landmarks and blendshapes, and cut London's people out.

MediaPipe 0.10.21 needs NumPy 1, so this step runs in an environment of its own.
"""

import argparse
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import cv2
import mediapipe
import numpy as np
from mediapipe.python.solutions.selfie_segmentation import SelfieSegmentation
from mediapipe.tasks.python import BaseOptions, vision
from mediapipe.tasks.python.vision.face_landmarker import Blendshapes

# The Face Mesh vertices nearest to the usual 68 landmarks: jaw, brows, nose, eyes, lips.
LANDMARKS = [
    127, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,
    168, 197, 5, 4, 75, 97, 2, 326, 305,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,
]  # fmt: skip
ENLARGED, MARGIN = 144, 48  # the mesh is found only on a face with room around it
NAMES = [name.name.lower() for name in Blendshapes]


def measure(task: Path, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column, row and nearness (n, 68, 3) in pixels, and blendshapes; NaN if there is no face."""
    landmarks = np.full((len(pictures), len(LANDMARKS), 3), np.nan, np.float32)
    blendshapes = np.full((len(pictures), len(NAMES)), np.nan, np.float32)
    options = vision.FaceLandmarkerOptions(BaseOptions(str(task)), output_face_blendshapes=True)
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        for index, picture in enumerate(pictures):
            rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
            large = cv2.resize(rgb, (ENLARGED, ENLARGED), interpolation=cv2.INTER_CUBIC)
            padded = cv2.copyMakeBorder(large, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
            found = landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, padded))
            if found.face_landmarks:
                mesh = map(found.face_landmarks[0].__getitem__, LANDMARKS)
                points = np.array([(p.x, p.y, -p.z) for p in mesh]) * len(padded)
                points = (points - (MARGIN, MARGIN, 0)) * len(picture) / ENLARGED
                landmarks[index] = points - (0.5, 0.5, 0)
                blendshapes[index] = [shape.score for shape in found.face_blendshapes[0]]
    return landmarks, blendshapes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path, help="MediaPipe's face_landmarker.task")
    parser.add_argument("work", type=Path, help="the folder that prepare.py wrote")
    args = parser.parse_args()
    portraits = np.load(args.work / "london.npz")["portraits"]
    with Pool() as pool:
        for name, pictures in {
            "london": portraits,
            "faces": np.load(args.work / "faces.npz")["crops"],
            "fairface": np.load(args.work / "fairface.npz")["pictures"],
        }.items():
            parts = pool.map(partial(measure, args.task), np.array_split(pictures, 16))
            landmarks, blendshapes = map(np.concatenate, zip(*parts, strict=True))
            path = args.work / f"{name}_measured.npz"
            np.savez(path, landmarks=landmarks, blendshapes=blendshapes, names=NAMES)
    with SelfieSegmentation() as segmentation:
        mattes = [segmentation.process(rgb).segmentation_mask.copy() for rgb in portraits]
        np.save(args.work / "mattes.npy", np.array(mattes, np.float16))


if __name__ == "__main__":
    main()
