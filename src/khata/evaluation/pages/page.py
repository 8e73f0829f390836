"""A whole page, streamed."""

from collections.abc import Iterable, Iterator

from khata.core.views import Views, templates


def page(template: str, views: Iterable[Views] = (), /, **values: object) -> Iterator[bytes]:
    """`template` extends page.html, and gets the styles of `views`."""
    styles = dict.fromkeys(one.style for one in views)
    for part in templates().get_template(template).generate(values, styles=styles):
        yield part.encode(errors="replace")  # models write halves of surrogate pairs
