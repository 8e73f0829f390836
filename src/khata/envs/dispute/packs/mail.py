"""Reading .eml files, mbox files and JSON Lines."""

import contextlib
import json
import mailbox
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from email.errors import MessageError
from email.utils import parsedate_to_datetime
from pathlib import Path

import polars as pl

from khata.core.errors import UsageError
from khata.envs.dispute.case import Email
from khata.envs.dispute.packs.bodies import even, html_text, message_text
from khata.envs.dispute.packs.mime import MAX_MESSAGE_BYTES, parse_message
from khata.importing.dates import YEARS, read_moments
from khata.importing.files import read_text, require_size
from khata.importing.maps import Format, header_key
from khata.importing.report import Report, Tally

MAX_MESSAGES = 100_000
MAX_TEXT_CHARS = 20_000
_JSON_LINES = (".jsonl", ".ndjson")
_ESCAPED_FROM = re.compile(rb"(?m)^>(>*From )")
_HTML = re.compile(r"\s*<(?:!doctype html|html|body|div|p|table)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Mail:
    names: set[str]
    """What the table of answers may call it."""
    email: Email
    tally: Tally
    number: int

    def refuse(self, reason: str) -> None:
        self.tally.refused.setdefault(self.number, reason)


def name_key(name: object) -> str:
    return str(name).strip().strip("<>").casefold()


def is_mail(path: Path) -> bool:
    kinds = (".eml", ".mbox", ".mbx", "", *_JSON_LINES)
    return path.is_dir() or path.suffix.lower() in kinds


def read_mail(
    paths: Sequence[Path], shown: Sequence[str], how: Format, report: Report
) -> list[Mail]:
    """`shown` names the headers that the agent sees."""
    mails: list[Mail] = []
    loose, earlier = [], len(report.files)
    for path in paths:
        if path.is_dir():
            loose += sorted(file for file in path.rglob("*") if file.suffix.lower() == ".eml")
        elif path.suffix.lower() == ".eml":
            loose.append(path)
        else:
            require_size(path)
            if path.suffix.lower() in _JSON_LINES:
                mails += _json_lines(path, shown, how, report)
            else:
                mails += _messages(_mbox(path), shown, how, report.tally(path.name, "message"))
    if loose:
        _require_count(len(loose))
        mails += _messages(map(_eml, loose), shown, how, report.tally(".eml files", "message"))
    _require_count(len(mails))
    if not mails:
        causes = [line for tally in report.files[earlier:] for line in tally.refusals()]
        raise UsageError(f"No email could be read: {causes[0] if causes else 'there is none'}.")
    return mails


def _require_count(messages: int) -> None:
    if messages > MAX_MESSAGES:
        raise UsageError(f"The mail is over the limit of {MAX_MESSAGES:,} messages.")


def _eml(path: Path) -> tuple[bytes, Path | None]:
    require_size(path, MAX_MESSAGE_BYTES)
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip(), path


def _mbox(path: Path) -> Iterator[tuple[bytes, Path | None]]:
    with path.open("rb") as file:
        if file.read(5) != b"From ":
            raise UsageError(f"{path} is not an mbox file, which begins with the word From.")
    with contextlib.closing(mailbox.mbox(path, create=False)) as box:
        _require_count(len(box))
        for key in box.iterkeys():
            yield _ESCAPED_FROM.sub(rb"\1", box.get_bytes(key)), None


def _messages(
    sources: Iterator[tuple[bytes, Path | None]], shown: Sequence[str], how: Format, tally: Tally
) -> Iterator[Mail]:
    for tally.read, (raw, file) in enumerate(sources, 1):
        try:
            message_id, found = _message(raw, shown, how)
        except (ValueError, MessageError, RecursionError) as fault:
            why = "it is nested too deeply" if isinstance(fault, RecursionError) else fault
            tally.refused[tally.read] = f"{file.name}: {why}" if file else str(why)
        else:
            names = (message_id, file.name, file.stem) if file else (message_id,)
            yield Mail(set(map(name_key, names)) - {""}, found, tally, tally.read)


def _message(raw: bytes, shown: Sequence[str], how: Format) -> tuple[str, Email]:
    message = parse_message(raw)
    # As written: the parsed forms drop what they do not understand.
    written = {name.lower(): " ".join(value.split()) for name, value in message.raw_items()}
    try:
        sent_on = parsedate_to_datetime(written.get("date", "")).date()
    except (ValueError, OverflowError):
        raise ValueError("its Date header is missing or unreadable") from None
    if not YEARS[0] <= sent_on.year <= YEARS[1]:
        raise ValueError(f"its Date header gives the year {sent_on.year}")
    headers = {name: str(message.get(name, "")) for name in shown}
    body = message_text(message, how.encoding)
    return written.get("message-id", ""), _email(headers, body, sent_on)


def _email(headers: dict[str, str], body: str, sent_on: date) -> Email:
    lines = {name: " ".join(even(value).split()) for name, value in headers.items()}
    subject, body = lines.pop("Subject", ""), even(body)
    if not body:
        raise ValueError("it has no text")
    body = "".join(f"{name}: {value}\n" for name, value in lines.items() if value) + body
    if len(subject) + len(body) > MAX_TEXT_CHARS:
        raise ValueError(f"its text is over the limit of {MAX_TEXT_CHARS:,} characters")
    if re.search("[\ud800-\udfff\ufffd]", subject + body):
        raise ValueError("some of its characters are damaged")
    return Email(subject, body, sent_on)


def _json_lines(path: Path, shown: Sequence[str], how: Format, report: Report) -> Iterator[Mail]:
    tally = report.tally(path.name, "line")
    records: dict[int, dict[str, str]] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, how)), 1):
        if line.strip():
            tally.read += 1
            _require_count(tally.read)
            try:
                fields = json.loads(line).items()
                records[number] = {header_key(k): str(v) for k, v in fields if v is not None}
            except (ValueError, AttributeError, RecursionError):
                tally.refused[number] = "it is not one JSON object"

    cells = [
        record.get("date", "").encode(errors="replace").decode() for record in records.values()
    ]
    moments, doubt, assumed = read_moments(pl.Series(cells, dtype=pl.String), how)
    if doubt:
        raise UsageError(f"{path}, line {list(records)[doubt[0]]}: its date {doubt[1]}")
    if assumed:
        report.notes.append(f"The dates of {path.name} were read day first (see format.dates).")
    for (number, record), moment in zip(records.items(), moments, strict=True):
        name = record.get("id") or record.get("messageid")
        body = record.get("body") or record.get("text") or record.get("html", "")
        try:
            if not (name and moment):
                raise ValueError('it needs an "id" and a readable "date"')
            is_html = body is record.get("html") or _HTML.match(body)
            headers = {header: record.get(header.lower(), "") for header in shown}
            found = _email(headers, html_text(body) if is_html else body, moment.date())
        except (ValueError, RecursionError) as fault:
            tally.refused[number] = str(fault)
        else:
            yield Mail({name_key(name)}, found, tally, number)
