"""A whole page, streamed."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from khata.core.errors import UsageError
from khata.core.views import Views, templates


def page(template: str, views: Iterable[Views] = (), /, **values: object) -> Iterator[bytes]:
    """`template` extends page.html, and gets the styles of `views`."""
    styles = dict.fromkeys(one.style for one in views)
    for part in templates().get_template(template).generate(values, styles=styles):
        yield part.encode(errors="replace")  # models write halves of surrogate pairs


def write(path: Path, parts: Iterable[bytes]) -> Path:
    """An earlier file stays whole until the new one is."""
    draft = path.with_name(f".{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            try:
                file.writelines(parts)
                file.close()
                return draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
