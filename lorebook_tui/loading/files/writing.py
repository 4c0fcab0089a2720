"""The only place that writes a file."""

import os
from pathlib import Path

from lorebook_tui.models.errors import InputError, describe_os_error


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise InputError("cannot write here: it is a folder or a device", path)
        temporary = target.with_name(f".lorebook-tui-{os.urandom(6).hex()}.tmp")
        try:
            with temporary.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write here: {describe_os_error(error)}", path) from error
