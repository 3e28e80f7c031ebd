"""Episodes as an ELAN file: a tier for each person, linked to the recording."""

import mimetypes
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
from pympi import Eaf

from askance.io.outputs import replacing


def write_elan(path: Path, media: Path, people: Sequence[str], episodes: pd.DataFrame) -> None:
    """Write one recording's episodes, in whole milliseconds."""
    document = Eaf(author="askance")
    document.remove_tier("default")
    relative = None
    with suppress(ValueError):  # another drive
        relative = "./" + Path(os.path.relpath(media, path.absolute().parent)).as_posix()
    if not media.is_dir():
        kind = mimetypes.guess_type(media.name)[0] or "video/*"
        document.add_linked_file(media.resolve().as_uri(), relative, kind)
    for person in people:
        document.add_tier(_printable(person), part=_printable(person), ann="askance")
    for episode in episodes.itertuples():
        onset_ms, offset_ms = (max(round(1000 * s), 0) for s in (episode.onset_s, episode.offset_s))
        tier, value = _printable(episode.person), _printable(episode.expression)
        document.add_annotation(tier, onset_ms, max(offset_ms, onset_ms + 1), value)
    with replacing(path) as partial:
        document.to_file(str(partial))


def _printable(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(character if character.isprintable() else " " for character in text)
