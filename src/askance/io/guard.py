"""What every reader does around its parser."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from askance.errors import InputError
from askance.limits import MAX_FILE_BYTES, check_limit


@contextmanager
def parsing(path: Path, form: str, streamed: bool = False) -> Iterator[None]:
    """Refuse an empty or huge file, and turn whatever a parser raises into an `InputError`.

    A `streamed` file is never held whole, so it may have any size.
    """
    try:
        size = path.stat().st_size
        if size == 0 and not path.is_dir():
            raise InputError("the file is empty")
        if not streamed:
            check_limit(size, MAX_FILE_BYTES, "bytes")
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # on bad bytes, libraries raise anything from KeyError to EOFError
        if isinstance(error, OSError) and error.strerror:
            raise InputError(error.strerror) from error
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"the file is cut off or is not {form} ({cause})") from error
