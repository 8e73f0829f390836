"""Files that appear whole or not at all, whatever stops the writer."""

import contextlib
import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from khata.core.errors import KhataError, UsageError
from khata.core.validation import explain

Document = TypeVar("Document", bound=BaseModel)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFullError(KhataError):
    """There was no room for a file. What had been finished before is still whole."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot write {path}: {cause}. Make room, then repeat the command.")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a refusal by the file system into a message that names `path`."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if error.errno in _NO_ROOM:
            raise DiskFullError(path, cause) from None
        raise UsageError(f"Cannot write {path}: {cause}.") from None


@contextlib.contextmanager
def whole_file(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """An empty draft to fill, which takes the place of `path` if the block ends well."""
    with writing(path):
        if path.exists():
            if not path.is_file():  # a draft would replace the device or the pipe itself
                raise UsageError(f"Cannot write {path}: it is not a plain file.")
            mode &= path.stat().st_mode  # a private file stays private
        target = Path(os.path.realpath(path))  # and a link stays a link
        draft = target.parent / f".{target.name}.{secrets.token_hex(4)}.part"
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.touch(mode, exist_ok=False)
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | Iterable[bytes]) -> Path:
    """Write text as UTF-8, or a stream of bytes."""
    with whole_file(path) as draft, draft.open("wb") as file:
        file.writelines([content.encode()] if isinstance(content, str) else content)
    return path


def write_document(path: Path, document: BaseModel) -> None:
    write_whole(path, document.model_dump_json(indent=2) + "\n")


def read_document(path: Path, kind: type[Document]) -> Document:
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"Cannot read {path}: it is not UTF-8 text.") from None
    except ValidationError as error:
        raise UsageError(f"Cannot read {path}: {explain(error)}.") from None
