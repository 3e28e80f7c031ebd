"""Shaded pictures of a scanned face from any side, framed as face crops are."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from askance.datasets.dataset import Sample
from askance.errors import InputError
from askance.geometry.face_cloud import head_frame
from askance.geometry.pose import HeadPose
from askance.geometry.raster import interpolate, rasterise
from askance.io.scans import read_scan
from askance.io.sources import Scan
from askance.locator.clouds import faces_in_scan, scan_mesh
from askance.locator.locate import LocatedFace

# In eye distances from the point between the eyes: the frame that `crop_face` gives such a head.
_CENTRE, _SIDE = np.array([0, -0.3, -0.5], np.float32), 2.9
_LIGHT = np.array([0, 0.35, 0.937])  # a little above the camera, so left and right look alike
_AMBIENT_BARE, _AMBIENT_COLOURED = 0.15, 0.6  # colours have the scanner's lighting in them already
_SAMPLES = 2  # a side, for each pixel
_LARGEST_TEXTURE = 1024
_LEAST_SPREAD = 6  # of a scan's colours, in levels


@dataclass(frozen=True, eq=False)
class ShadedFace:
    """A scan that is ready to be drawn many times."""

    vertices: np.ndarray
    triangles: np.ndarray
    normals: np.ndarray
    colours: np.ndarray | None = None
    texture: np.ndarray | None = None
    uv: np.ndarray | None = None

    @classmethod
    def load(cls, sample: Sample) -> "ShadedFace":
        """Read a sample's scan with its colours; its eyes are located unless it gives them."""
        scan = sample.read() if sample.read else read_scan(sample.path, appearance=True)
        if not isinstance(scan, Scan):
            raise InputError("only scans can be rendered")
        return cls.of(scan, faces_in_scan(scan, sample.eyes, sample.pose)[0])

    @classmethod
    def of(cls, scan: Scan, face: LocatedFace) -> "ShadedFace":
        """One face of a scan."""
        mesh, colours = scan_mesh(scan, face), scan.colours
        if colours is not None and scan.triangles is None:  # a cloud's mesh has vertices of its own
            origin, axes = head_frame(face.eyes, HeadPose.from_matrix(face.rotation))
            colours = colours[KDTree((scan.points - origin) @ axes).query(mesh.vertices)[1]]
        normals = vertex_normals(mesh.vertices, mesh.triangles)
        texture = None if scan.texture is None else _reduced(scan.texture)
        return cls(mesh.vertices - _CENTRE, mesh.triangles, normals, colours, texture, scan.uv)

    def portrait(self, size: int) -> np.ndarray | None:
        """The face from the front, in RGB; None if it is all of one colour."""
        shown = self.colours if self.texture is None else self.texture[::8, ::8].reshape(-1, 3)
        if shown is None or shown.std(axis=0).max() < _LEAST_SPREAD:
            return None
        return np.asarray(self.view(HeadPose(), size))

    def view(self, pose: HeadPose, size: int) -> Image.Image:
        """A distant camera's picture, `size` pixels a side, on black; grey if it has no colours."""
        fine, rotation = size * _SAMPLES, pose.matrix
        to_screen = rotation.T * [fine / _SIDE, -fine / _SIDE, 1]
        screen = self.vertices @ to_screen.astype(np.float32)
        screen += np.float32((fine - 1) / 2)
        owner = rasterise(screen, self.triangles, (fine, fine))[1]

        def spread(values: np.ndarray) -> np.ndarray:
            return interpolate(screen, self.triangles, owner, values)

        # The side of a surface that faces the camera is lit, so winding does not matter.
        facing, lit = (np.array([[0, 0, 1], _LIGHT]) @ rotation).astype(np.float32) @ self.normals
        light = np.maximum(lit * np.sign(facing), 0)[:, None]
        if self.texture is not None and self.uv is not None:
            pixels = _texels(self.texture, spread(self.uv)) * spread(
                _lift(light, _AMBIENT_COLOURED)
            )
        elif self.colours is not None:
            pixels = spread(self.colours * _lift(light, _AMBIENT_COLOURED))
        else:
            pixels = spread(255 * _lift(light, _AMBIENT_BARE))[..., 0]
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).reduce(_SAMPLES)


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(3, n): the unit sum of the triangles' normals around each vertex, weighted by area."""
    a, b, c = vertices.take(triangles.T, axis=0)
    corners = triangles.ravel()
    sums = np.array(
        [np.bincount(corners, axis.repeat(3), len(vertices)) for axis in np.cross(b - a, c - a).T]
    )
    return (sums / np.maximum(np.linalg.norm(sums, axis=0), 1e-30)).astype(np.float32)


def _lift(light: np.ndarray, ambient: float) -> np.ndarray:
    return ambient + (1 - ambient) * light


def _reduced(texture: np.ndarray) -> np.ndarray:
    """Averaged down, since a picture samples too few of a large texture's pixels to be smooth."""
    return np.asarray(Image.fromarray(texture).reduce(-(-max(texture.shape) // _LARGEST_TEXTURE)))


def _texels(texture: np.ndarray, uv: np.ndarray) -> np.ndarray:
    height, width = texture.shape[:2]
    rows = np.nan_to_num((1 - uv[..., 1]) * height).clip(0, height - 1).astype(np.intp)
    columns = np.nan_to_num(uv[..., 0] * width).clip(0, width - 1).astype(np.intp)
    return texture[rows, columns]
