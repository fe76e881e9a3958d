"""Write the user's work so that a crash leaves either the old file or the new one."""

from pathlib import Path

from cuelab.protocols.errors import InputError


def replace(path: Path, content: bytes) -> None:
    """Put `content` in the file at `path`, all at once."""
    unfinished = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(
            f"your work cannot be saved in {path.parent}: {error.strerror}. It lasts only while "
            "the app runs, so download what you need."
        ) from None
