"""Finding a verdict that stands alone in prose. A negated or mentioned word is none."""

import re

from khata.envs.credit.kernel.layout import APPROVE, CONDITIONAL, REJECT

_WORDS = r"conditional(?:ly[ ]approved?|[ ]approv(?:al|ed?))?|approved?|reject(?:ed)?"
_DRESS = r"""[ \t*_`"'#>\[\]-]{0,12}+"""  # markdown and quotes
_LABELLED = re.compile(
    rf"""
    (?:^|(?<=[.!][ ])) {_DRESS} (?:(?:my|our|the|final|credit|loan)[ ]){{0,3}}
    (?:decision|verdict|recommendation|answer) {_DRESS} (?:[:=]|is\b:?) \s{{0,4}}+ {_DRESS}
    ({_WORDS}) [*_`"'\]]{{0,6}}+
    (?= [ \t]*+\r?$ | [ ]?[.!,;:(–—] | [ ]-[ ] | [ ](?:because|since|as|due)\b )
    (?! \W{{1,4}}(?:or\b|not\b|no\W*$|{_WORDS}) )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ALONE = re.compile(
    rf"(?:^|(?<=[.!] )){_DRESS}({_WORDS}){_DRESS}(?:[.!]+[*_]*(?:\s|$)|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
_NEGATION = re.compile(r"(?:\bnot|n['’]t|\bnever|\bcannot|\bno)\W*$", re.IGNORECASE)
_ANSWER_TAG = re.compile(r"</?(?:answer|decision|verdict)>", re.IGNORECASE)


def find_verdict(prose: str) -> int | None:
    """The last labelled verdict; else the one that fills a sentence, if all such agree."""
    prose = _ANSWER_TAG.sub("\n", prose)
    if labelled := _LABELLED.findall(prose):
        return _decision(labelled[-1])
    alone = {
        _decision(found[1])
        for found in _ALONE.finditer(prose)
        if not _NEGATION.search(prose, max(found.start() - 20, 0), found.start())
    }
    return alone.pop() if len(alone) == 1 else None


def _decision(word: str) -> int:
    return {"a": APPROVE, "c": CONDITIONAL, "r": REJECT}[word[0].lower()]
