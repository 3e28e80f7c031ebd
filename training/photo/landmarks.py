"""Step 2: find 68 landmarks in 3D on each face, and cut London's people out of their backdrop.

MediaPipe 0.10.21 needs NumPy 1, so this step runs in an environment of its own.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh
from mediapipe.python.solutions.selfie_segmentation import SelfieSegmentation

# The Face Mesh vertices nearest to the usual 68 landmarks: jaw, brows, nose, eyes, lips.
LANDMARKS = [
    127, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,
    168, 197, 5, 4, 75, 97, 2, 326, 305,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,
]  # fmt: skip
ENLARGED, MARGIN = 144, 48  # the mesh is found only on a face with room around it


def find_landmarks(mesh: FaceMesh, grey: np.ndarray) -> np.ndarray:
    """Column, row and nearness (68, 3) in the picture's pixels; NaN if there is no face."""
    large = cv2.resize(grey, (ENLARGED, ENLARGED), interpolation=cv2.INTER_CUBIC)
    padded = np.pad(large, MARGIN, mode="edge")
    found = mesh.process(cv2.cvtColor(padded, cv2.COLOR_GRAY2RGB)).multi_face_landmarks
    if not found:
        return np.full((len(LANDMARKS), 3), np.nan, np.float32)
    points = np.array([(p.x, p.y, -p.z) for p in map(found[0].landmark.__getitem__, LANDMARKS)])
    points = (points * len(padded) - (MARGIN, MARGIN, 0)) * len(grey) / ENLARGED
    return (points - (0.5, 0.5, 0)).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the folder that prepare.py wrote")
    work = parser.parse_args().work
    portraits = np.load(work / "london.npz")["portraits"]
    with FaceMesh(static_image_mode=True, refine_landmarks=True) as mesh:
        greys = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in portraits]
        np.save(work / "portrait_landmarks.npy", [find_landmarks(mesh, grey) for grey in greys])
        faces = np.load(work / "faces.npz")["crops"]
        np.save(work / "landmarks.npy", [find_landmarks(mesh, face) for face in faces])
    with SelfieSegmentation() as segmentation:
        mattes = [segmentation.process(rgb).segmentation_mask.copy() for rgb in portraits]
        np.save(work / "mattes.npy", np.array(mattes, np.float16))


if __name__ == "__main__":
    main()
