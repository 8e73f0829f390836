"""Firms' names. Style, punctuation and the legal form may vary; no other letter may."""

import re
from typing import NamedTuple

from khata.envs.dispute.values import tidy

LONG_FORMS = {
    "&": "and",
    "bros": "brothers",
    "co": "company",
    "corp": "corporation",
    "corpn": "corporation",
    "engg": "engineering",
    "ent": "enterprises",
    "inds": "industries",
    "intl": "international",
    "ltd": "limited",
    "mfg": "manufacturing",
    "pvt": "private",
}
_TITLE = re.compile(r"^(?:m ?/ ?s\b|messrs\b)?[. ]*(?:the )?")
_WORD = re.compile(r"&|[^\s!-/:-@\[-`{-~]+")
_LEGAL_FORM = re.compile(
    r"(?: (?:and )?company)?"
    r"(?: (?P<llp>llp|l l p|limited liability partnership)"
    r"|(?P<limited>(?: opc)?(?: private| p)? limited| pvtltd))?$"
)


class Name(NamedTuple):
    core: str
    """The letters that tell this firm from others, run together."""
    form: str | None


def parse_name(value: object) -> Name:
    words = _WORD.findall(_TITLE.sub("", tidy(value)))
    text = " ".join(LONG_FORMS.get(word, word) for word in words)
    form = _LEGAL_FORM.search(text)
    assert form is not None  # the pattern matches the empty ending
    return Name(text[: form.start()].replace(" ", ""), form.lastgroup)


def same_firm(first: object, second: object) -> bool:
    one, other = parse_name(first), parse_name(second)
    forms_agree = one.form == other.form or None in (one.form, other.form)
    return bool(one.core) and one.core == other.core and forms_agree
