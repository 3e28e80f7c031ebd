"""Point clouds: PCD and XYZ. Only meshes are rendered, so a cloud's colours are not read."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np

from askance.errors import InputError
from askance.io.sources import Scan
from askance.io.text import decode, read_number_lines, split_header, tidy_lines
from askance.limits import MAX_FILE_BYTES, MAX_POINTS, check_limit

_MAX_PCD_VALUES = 4096  # for one point; the longest descriptors of PCL have 1,980


def read_xyz(path: Path, appearance: bool) -> Scan:
    """The first three columns of a table, after any header."""
    data = path.read_bytes()
    check_limit(data.count(b"\n"), MAX_POINTS, "points")
    return Scan(np.loadtxt(read_number_lines(data), usecols=(0, 1, 2), ndmin=2))


def read_pcd(path: Path, appearance: bool) -> Scan:
    """The points of a PCL file: text, binary or compressed."""
    from pypcd4 import MetaData, PointCloud

    header, rest = split_header(path.read_bytes(), "DATA")
    header, body = _completed(header), bytes(rest)
    claims = MetaData.parse_header(header.splitlines())
    check_limit(claims.points, MAX_POINTS, "points")
    check_limit(sum(claims.count), _MAX_PCD_VALUES, "values for a point")
    check_limit(claims.points * claims.build_dtype().itemsize, MAX_FILE_BYTES, "bytes")
    if claims.data == "ascii":
        body = re.sub(" +", " ", tidy_lines(decode(body))).replace(" \n", "\n").encode()
    elif claims.data != "binary":
        check_limit(int.from_bytes(body[4:8], "little"), MAX_FILE_BYTES, "bytes")
    cloud = np.atleast_1d(PointCloud.from_fileobj(BytesIO(header.encode() + body)).pc_data)  # type: ignore[arg-type]
    if len(cloud) < claims.points:
        raise InputError(
            f"the file is cut off: {len(cloud):,} of {claims.points:,} points are there"
        )
    return Scan(np.column_stack([cloud[axis] for axis in "xyz"]))


def _completed(header: str) -> str:
    """A header of any version as version 0.7 has it, with the defaults of what it leaves out."""
    given = {name.upper(): values for name, *values in map(str.split, header.splitlines())}
    fields, n_points = given.get("FIELDS") or given["COLUMNS"], given.get("POINTS")
    n_points = n_points or [str(int(given["WIDTH"][0]) * int(given.get("HEIGHT", ["1"])[0]))]
    defaults = {
        "VERSION": [],
        "FIELDS": fields,
        **{
            name: [value] * len(fields)
            for name, value in (("SIZE", "4"), ("TYPE", "F"), ("COUNT", "1"))
        },
        **{"WIDTH": n_points, "HEIGHT": ["1"], "VIEWPOINT": list("0001000"), "POINTS": n_points},
        "DATA": [],
    }
    given["VERSION"] = ["0.7"]
    return "".join(
        f"{name} {' '.join(given.get(name, usual))}\n" for name, usual in defaults.items()
    )
