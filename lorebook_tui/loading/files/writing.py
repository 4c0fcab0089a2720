"""The only place that writes a file."""

import contextlib
import os
import shutil
import stat
import time
from pathlib import Path

from lorebook_tui.models.errors import InputError, describe_os_error

_TEMPORARY = ".lorebook-tui-*.tmp"
# No write takes this long, so an older temporary file was left by a process that was killed.
_STALE_SECONDS = 60


def remove_stale_temporaries(folder: Path) -> None:
    with contextlib.suppress(OSError):
        for path in folder.glob(_TEMPORARY):
            if abs(time.time() - path.stat().st_mtime) > _STALE_SECONDS:
                path.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part. A replaced file keeps its mode."""
    try:
        target = Path(os.path.realpath(path))
        try:
            mode = target.stat().st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not stat.S_ISREG(mode):
            raise InputError("cannot write here: it is a folder or a device", path)
        if mode is not None and not (mode & stat.S_IWUSR and os.access(target, os.W_OK)):
            raise InputError("cannot write here: the file is read-only", path)
        remove_stale_temporaries(target.parent)
        temporary = target.with_name(_TEMPORARY.replace("*", os.urandom(6).hex()))
        try:
            with temporary.open("xb") as file:
                if mode is not None:
                    shutil.copymode(target, temporary)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write here: {describe_os_error(error)}", path) from error
