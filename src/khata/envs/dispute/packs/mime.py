"""Parsing one message within limits. The standard library's reading of a header takes time that
grows with the square of its length, and raises errors of any kind on a malformed one."""

import email.policy
import functools
import itertools
from email.headerregistry import BaseHeader, HeaderRegistry
from email.message import EmailMessage

MAX_MESSAGE_BYTES = 32 * 2**20
MAX_PARTS = 200
MAX_HEADER_CHARS = 8000
"""Of a header that is read. The others are skipped, whatever their length."""

_STRUCTURED = ("content-type", "content-disposition")
_STANDARD = HeaderRegistry()


class _Headers(HeaderRegistry):
    def __call__(self, name: str, value: str) -> BaseHeader:
        if len(value) > MAX_HEADER_CHARS:
            raise ValueError(f"its {name} is over the limit of {MAX_HEADER_CHARS:,} characters")
        try:
            return _header(name, value)
        except (LookupError, AttributeError, TypeError, ValueError):
            raise ValueError(f"its {name} is malformed") from None


@functools.lru_cache(maxsize=256)  # a part's type is asked for many times
def _header(name: str, value: str) -> BaseHeader:
    """Addresses are only shown, so they are read as plain text, like a subject."""
    return _STANDARD[name if name.lower() in _STRUCTURED else "subject"](name, value)


_POLICY = email.policy.default.clone(header_factory=_Headers())


def parse_message(raw: bytes) -> EmailMessage:
    """Raises `ValueError`, here or when a header is read, with the reason to refuse it."""
    if len(raw) > MAX_MESSAGE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_MESSAGE_BYTES // 2**20} MiB")
    made = itertools.count()

    def new_part(policy: "email.policy.EmailPolicy[EmailMessage]" = _POLICY) -> EmailMessage:
        if next(made) > MAX_PARTS + 1:  # the parser makes one as a trial, and one for the whole
            raise ValueError(f"it is over the limit of {MAX_PARTS} parts")
        return EmailMessage(policy)

    return email.message_from_bytes(raw, new_part, policy=_POLICY)
