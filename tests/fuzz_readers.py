"""Fuzz one reader with atheris: `python tests/fuzz_readers.py wrl FOLDER_OF_SAMPLES [FLAGS]`.

The first argument is a file ending, or `forged` for changed models under a right checksum. Anything
but a result or an `InputError` is a finding, and so is a run past libFuzzer's `-timeout` or
`-rss_limit_mb`. Kernels are compiled anew, to check their bounds.
"""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris


def modules_with_kernels():
    """Numba cannot compile the bytecode that atheris leaves."""
    source = Path(__file__).parents[1] / "src"
    paths = (path for path in source.rglob("*.py") if "@kernel" in path.read_text("utf-8"))
    return [".".join(path.relative_to(source).with_suffix("").parts) for path in paths]


def fuzz(path):
    with atheris.instrument_imports(include=["askance"], exclude=modules_with_kernels()):
        from askance.datasets.manifest import read_manifest
        from askance.errors import InputError
        from askance.io import landmarks
        from askance.io.files import read_file
        from askance.io.intrinsics import to_intrinsics
        from askance.io.video import read_video
        from askance.models.registry import load_model

        readers = {
            ".csv": partial(read_manifest, labelled=False),
            ".bnd": landmarks.read_bnd,
            ".pse": landmarks.read_pse,
            ".lm3": landmarks.read_lm3,
            **dict.fromkeys((".cal", ".json"), to_intrinsics),
            **dict.fromkeys((".onnx", ".safetensors"), load_model),
            **dict.fromkeys((".mp4", ".mkv", ".avi", ".gif"), lambda path: list(read_video(path))),
        }
        read = readers.get(path.suffix, partial(read_file, intrinsics=(50, 50, 16, 12)))

        def try_one(data):
            path.write_bytes(data)
            with suppress(InputError):
                read(path)

        if path.suffix == ".forged":
            from forgeries import forgery_check

            try_one = forgery_check(path).hypothesis.fuzz_one_input
        atheris.Setup(sys.argv, atheris.instrument_func(try_one))
        atheris.Fuzz()


with TemporaryDirectory() as folder:
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=folder)
    fuzz(Path(folder) / f"input.{sys.argv.pop(1)}")
