"""An email's text in one form, whether it was saved as plain text or as HTML."""

import quopri
import re
from email.message import Message

import lxml.etree
import lxml.html
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig

from khata.core.text import normalized
from khata.importing.maps import text_encoding

MAX_MARKUP_CHARS = 1_000_000
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\ufeff]")
_SOFT_BREAK = re.compile(r"(?m)(?<!^--) \r?\n(?:>+ ?)?")
_TRANSFERS = ("7bit", "8bit", "binary", "base64", "quoted-printable")
_SPACING = re.compile("margin|padding", re.IGNORECASE)
_UNTABLED = {"table": "div", "tr": "div", "td": "span", "th": "span"}
_QUOTES = ParserConfig(annotation_rules={"blockquote": ["quote"]})


def even(text: str) -> str:
    """Single spaces and no blank lines, since those are what mail programs disagree on."""
    text = _INVISIBLE.sub("", normalized("NFC", text))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(line for line in lines if line.strip("> "))


def html_text(markup: str) -> str:
    """What a reader would see, with quoted replies marked as plain mail marks them."""
    if len(markup) > MAX_MARKUP_CHARS:
        raise ValueError(f"its HTML is over the limit of {MAX_MARKUP_CHARS:,} characters")
    parser = lxml.html.HTMLParser(encoding="utf-8")
    tree = lxml.etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if parser.error_log.filter_from_fatals():  # the parser drops the rest without a word
        raise ValueError("its HTML is broken or nested too deeply")
    if tree is None:
        return ""
    _drop_layout(tree)
    page = Inscriptis(tree, _QUOTES)
    text: str = page.get_text()
    quoted = bytearray(len(text))
    for quote in page.get_annotations():
        quoted[quote.start : quote.end] = b"\1" * (quote.end - quote.start)
    lines = re.finditer(r"\S.*", text)
    return "\n".join("> " * quoted[line.start()] + line[0] for line in lines)


def _drop_layout(tree: lxml.html.HtmlElement) -> None:
    """Margins and columns would be drawn in blanks, which `even` drops and which can fill the
    memory. Cells side by side would also have their lines dealt into each other."""
    for element in tree.iter(lxml.etree.Element):
        if style := element.get("style"):
            element.set("style", _SPACING.sub("unused", _INVISIBLE.sub("", style)))
        if element.tag in ("td", "th"):
            if len(element) == 1 and element[0].tag in ("p", "div"):  # as Outlook fills a cell
                element[0].tag = "span"
            gap = lxml.etree.SubElement(element, "span")
            gap.text = " "
        element.tag = _UNTABLED.get(element.tag, element.tag)


def message_text(part: Message, encoding: str) -> str:
    """Every part that is meant to be read in line. `encoding` is for one that names none."""
    if part.is_multipart():
        parts = [child for child in part.get_payload() if isinstance(child, Message)]
        if part.get_content_type() != "multipart/alternative":
            return "\n".join(message_text(child, encoding) for child in parts)
        parts.sort(key=lambda child: child.get_content_type() != "text/plain")
        return next(filter(str.strip, (message_text(child, encoding) for child in parts)), "")
    kind = part.get_content_type()
    if kind not in ("text/plain", "text/html") or part.get_content_disposition() == "attachment":
        return ""
    payload, charset = _payload(part), part.get_content_charset(encoding)
    try:
        text = payload.decode(text_encoding(charset))
    except ValueError:
        raise ValueError(
            "its text is not in the character set that it names (or, naming none, format.encoding)"
        ) from None
    if kind == "text/html":
        return html_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        return _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    return text


def _payload(part: Message) -> bytes:
    """The standard library leaves text undecoded where a mail server has padded its lines."""
    transfer = str(part.get("Content-Transfer-Encoding", "8bit")).strip().lower()
    del part["Content-Transfer-Encoding"]
    if transfer == "base64":
        part["Content-Transfer-Encoding"] = transfer
    payload = part.get_payload(decode=True)
    is_damaged = any("Base64" in type(defect).__name__ for defect in part.defects)
    if not isinstance(payload, bytes) or is_damaged or transfer not in _TRANSFERS:
        raise ValueError("its text is damaged, or in an unknown transfer encoding")
    if transfer == "quoted-printable":
        return quopri.decodestring(b"\n".join(line.rstrip() for line in payload.splitlines()))
    return payload
