"""ICT-FaceKit's head with no more vertices than the cylinder map can tell apart."""

import numpy as np
from gnm import SKIN_END, SOCKETS_END
from scipy import sparse

from askance.datasets.face_model import FaceModel

SKIN, MOUTH, SOCKETS, TEETH, EYES = range(5)
PART_ENDS = (SKIN_END, 13_294, SOCKETS_END, 21_451)  # of ICT-FaceKit's vertices
CELL_MM = (2.0, 4.5, 3.0, 3.5, 2.2)  # by part; more behind the face
# Triangles from lip to lip: scanners and plain rigs close an open mouth this way.
INNER_LIPS = np.array([5702, 5711, 5533, 6216, 6207, 6470, 5517, 5966])
MOUTH_BRIDGE = INNER_LIPS[[[0, 1, 7], [1, 6, 7], [1, 2, 6], [2, 3, 6], [3, 5, 6], [3, 4, 5]]]


class CoarseHead:
    """One vertex stands for each small cell of the head. Lips and lids that part are kept apart."""

    def __init__(self, model: FaceModel) -> None:
        parts = np.searchsorted(PART_ENDS, np.arange(len(model.mean)), side="right")
        centred = model.mean - model.eyes(model.mean).mean(axis=0)
        sides = np.take(CELL_MM, parts) * np.where(centred[:, 2] < -25, 2.5, 1)
        opened = model.motion({"jawOpen": 0.15, "eyeBlink_L": 0.4, "eyeBlink_R": 0.4})[:, 1]
        cells = np.column_stack([parts, sides, centred / sides[:, None], opened]).round()
        _, self.kept, merged = np.unique(cells, return_index=True, return_inverse=True, axis=0)
        self.parts, self.centred = parts[self.kept], centred[self.kept]
        self.eye_corners, self.mouth_bridge = merged[model.eye_corners], merged[MOUTH_BRIDGE]
        triangles = merged[model.triangles]
        self.triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]

        edges = self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        edges = edges[self.parts[edges[:, 0]] < TEETH]
        links = sparse.coo_array((np.ones(len(edges), "f4"), edges.T), (len(self.kept),) * 2)
        links = links + links.T + sparse.eye_array(len(self.kept), dtype="f4")
        self._smoother = sparse.csr_array(sparse.diags_array(1 / links.sum(axis=1)) @ links)

    def of(self, shapes: np.ndarray) -> np.ndarray:
        """Shapes (..., n, 3) of the whole head, on this one."""
        return np.ascontiguousarray(shapes[..., self.kept, :], np.float32)

    def smoothed(self, shape: np.ndarray, steps: int) -> np.ndarray:
        """Each vertex of the skin moved to the mean of its neighbours, again and again."""
        for _ in range(steps):
            shape = self._smoother @ shape
        return shape
