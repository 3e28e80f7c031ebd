"""Who is trained on, who guides choices, and who is kept for the published figures."""

import zlib


def london_split(subject: int) -> str:
    return "test" if subject % 5 == 2 else "validation" if subject % 20 == 1 else "train"


def pointing_split(subject: int) -> str:
    return "test" if subject in (7, 15) else "validation" if subject == 11 else "train"


def fairface_split(name: str) -> str:
    """FairFace shows each person once, so its pictures are dealt by their file names."""
    twentieth = zlib.crc32(name.encode()) % 20
    return "test" if twentieth < 2 else "validation" if twentieth == 2 else "train"
