"""Step 1 of the `depth` model: generate heads, observe them, and write the network's inputs."""

import argparse
import logging
from pathlib import Path

import numpy as np
from gnm import CarriedMovements, Gnm
from joblib import Parallel, delayed
from varied_heads import MARKED, PLAIN, RESTRAINED, USUAL, VariedHeads, rugged
from varied_sensors import observe

from askance.datasets.action_units import unit_matrix
from askance.datasets.face_model import read_face_model
from askance.features.alignment import aligned
from askance.features.cylinder import cylinder_map
from askance.features.map_trunk import slope_image
from askance.io.outputs import replacing
from askance.labels import EXPRESSIONS
from askance.models.files import read_arrays
from askance.progress import progress

BATCH = [*EXPRESSIONS * 8, *["neutral"] * 5, *["none"] * 3]
FAMILIES = (PLAIN, USUAL, MARKED, PLAIN, USUAL)  # batches take turns
FIRST_RUGGED, FIRST_RESTRAINED, N_BATCHES = 2800, 3350, 3750
VIEWS_A_HEAD = 2


def write_batch(heads: VariedHeads, reference: np.ndarray, seed: int, path: Path) -> None:
    """Inputs, labels, action units and blendshape weights of new people, each seen twice."""
    rng = np.random.default_rng([2, seed])
    family = FAMILIES[seed % len(FAMILIES)]
    if seed >= FIRST_RUGGED:
        family = rugged(family) if seed < FIRST_RESTRAINED else RESTRAINED
    meshes, motions = heads.batch(BATCH, family, rng)
    clouds = (observe(mesh, rng) for mesh in meshes for _ in range(VIEWS_A_HEAD))
    images = [slope_image(cylinder_map(aligned(cloud, reference))) for cloud in clouds]
    labels = [(*EXPRESSIONS, "none").index(label) for label in BATCH]
    motions = np.float32(motions).repeat(VIEWS_A_HEAD, axis=0)
    with replacing(path) as unfinished:
        np.savez(
            unfinished,
            images=np.array(images, np.float16),
            labels=np.repeat(labels, VIEWS_A_HEAD),
            units=np.float32(motions @ unit_matrix(heads.names)).clip(0, 1),
            motions=motions,
        )


def main(
    face_model: Path, gnm: Path, released: Path, work: Path, n_batches: int, n_jobs: int
) -> None:
    rng = np.random.default_rng(0)
    model, reference = read_face_model(face_model), read_arrays(released)[1]["reference"]
    real = CarriedMovements(Gnm(gnm), model, np.load(face_model)["landmarks68"], rng)
    heads = VariedHeads(model, real, rng)
    paths = {seed: work / f"batch-{seed:05d}.npz" for seed in range(n_batches)}
    tasks = [
        delayed(write_batch)(heads, reference, *item)
        for item in paths.items()
        if not item[1].exists()
    ]
    jobs = Parallel(n_jobs, prefer="threads", return_as="generator")
    list(progress(jobs(tasks), "Observing heads", len(tasks)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("face_model", type=Path, help="ICT-FaceKit as an .npz")
    parser.add_argument("gnm", type=Path, help="the GNM head as an .npz")
    parser.add_argument("released", type=Path, help="depth.safetensors of askance 0.2.0")
    parser.add_argument("work", type=Path, help="a folder for 2.1 MB a batch; a run resumes in it")
    parser.add_argument("--batches", type=int, default=N_BATCHES)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(args.face_model, args.gnm, args.released, args.work, args.batches, args.jobs)
