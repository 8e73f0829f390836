"""Small JSON files that a kill cannot leave half written."""

import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from khata.core.errors import UsageError
from khata.core.validation import explain

Document = TypeVar("Document", bound=BaseModel)


def write_document(path: Path, document: BaseModel) -> None:
    draft = path.with_name(f".{path.name}.part")
    with draft.open("w", encoding="utf-8") as file:
        file.write(document.model_dump_json(indent=2) + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def read_document(path: Path, kind: type[Document]) -> Document:
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"Cannot read {path}: it is not UTF-8 text.") from None
    except ValidationError as error:
        raise UsageError(f"Cannot read {path}: {explain(error)}.") from None
