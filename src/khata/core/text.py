"""Unicode normalisation that stays linear on a model's text."""

import re
import unicodedata
from typing import Literal

_PIECE = re.compile(r".{1,256}(?:\s|\Z)|.{256}", re.DOTALL)  # cut at a space where there is one


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """`unicodedata.normalize`, piece by piece: it takes quadratic time on a run of accents."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))
