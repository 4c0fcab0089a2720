from pathlib import Path


class InputError(Exception):
    """Something the user gave us cannot be used. The text is one line, ready to show."""

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        super().__init__(located(cause, path, line))
        self.cause = cause
        self.line = line
        # For where there is little room: the cause comes first, so that it is the name that gets cut.
        self.brief = cause if path is None else f"{cause} ({f'line {line} of ' if line else ''}{path.name})"


class NotABookError(InputError):
    """The file is sound, and is some other kind of file: a plain picture, say."""


class CardWithoutBookError(InputError):
    pass


def located(cause: str, path: Path | None, line: int | None = None) -> str:
    if path is None:
        return cause
    return f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}"


def describe_os_error(error: OSError | ValueError) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    return str(getattr(error, "strerror", None) or error).lower()
