"""Cutting a letter into sentences, whatever its layout."""

import re

from khata.envs.dispute.values import plain

LONGEST_SENTENCE = 120
"""In words. A longer run is cut, which bounds the work done for any one sentence."""

_WRAPPED_FROM = 50
_BULLET = re.compile(r"(?:[-+•·>#]+ ?|\(?(?:\d\d?|[a-h]|[ivx]{1,4})[.)] )+")
_LABEL = re.compile(r"[A-Z][^:.]{1,45}: ?|\||Dear |Yours ")
_LINKING_WORD = re.compile(r"\b(?:the|of|to|and|an?|by|for|from|on|with|Rs\.?|[Ss]ections?|No\.)$")
_STOP = re.compile(r"""[.!?]["')]? (?=(.))""")
# In a letter that was run into one line.
_OWN_LINE = re.compile(r" ?\b(Dear (?:M[rs]+\.|Dr\.)?[^,.]{1,30},|Yours [a-z]+,) ")
_CAPITALISED = re.compile(r"[A-Z][a-z]|I ")
_LAST_WORD = re.compile(r"[A-Za-z/.]*$")
_NEVER_ENDS = {
    "rs", "re", "nos", "s", "ss", "sec", "secs", "u/s", "m/s", "messrs", "mr", "mrs", "ms", "dr",
    "smt", "sh", "pvt", "inv", "ref", "dt", "viz", "i.e", "e.g", "w.e.f", "approx", "vs", "adv",
    "attn", "encl", "regd", "reg", "cl",
}  # fmt: skip
_MAY_END = {
    "ltd", "co", "corp", "bros", "engg", "inds", "mfg", "etc", "p.a",
    "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec",
}  # fmt: skip


def sentences(letter: str) -> list[str]:
    """Each sentence, heading or row, without its full stop and with single spaces."""
    found = []
    for line in _unwrapped(letter):
        start = 0
        for stop in _STOP.finditer(line):
            if _ends_sentence(line, stop):
                found.append(line[start : stop.start()])
                start = stop.end()
        found.append(line[start:].rstrip(".!?"))
    return [piece for sentence in found for piece in _bounded(sentence)]


def _unwrapped(letter: str) -> list[str]:
    """Lines, with those that a mail program broke in mid-sentence joined again."""
    joined: list[list[str]] = []
    previous = ""
    text = plain(letter).replace("\\n", "\n").replace("__", "")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    full_line = min(_WRAPPED_FROM, 0.7 * max(map(len, lines), default=0))
    for line in lines:
        bullet = _BULLET.match(line)
        if bullet and not (previous and _LINKING_WORD.search(previous[-12:])):
            line, previous = line[bullet.end() :], ""
        if previous and line and _continues(previous, line, full_line):
            joined[-1].append(line)
        elif line:
            joined.append([line])
        previous = line
    return [
        line for parts in joined for line in _OWN_LINE.sub(r"\n\1\n", " ".join(parts)).split("\n")
    ]


def _continues(previous: str, line: str, full_line: float) -> bool:
    if previous[-1] in ":|" or _LABEL.match(line):
        return False
    if len(previous) >= full_line:
        return True
    return " " in previous and (
        bool(_LINKING_WORD.search(previous[-12:])) or (line[0].islower() and len(previous) > 30)
    )


def _ends_sentence(line: str, stop: re.Match[str]) -> bool:
    ending = _LAST_WORD.search(line[max(0, stop.start() - 9) : stop.start()])
    word = ending[0].lower() if ending else ""
    if stop[0][0] != ".":
        return True
    if word == "no":  # "No. KC-12" goes on, and "No. Your order" does not
        return bool(_CAPITALISED.match(line, stop.end()))
    if word in _NEVER_ENDS or (word and len(word.rpartition(".")[2]) == 1 and word != "p.a"):
        return False
    if word in _MAY_END:
        return stop[1].isupper() and not line.startswith(("Ltd", "Pvt", "LTD", "PVT"), stop.end())
    return True


def _bounded(sentence: str) -> list[str]:
    if sentence.count(" ") < LONGEST_SENTENCE:
        return [sentence] if sentence else []
    words = sentence.split()
    starts = range(0, len(words), LONGEST_SENTENCE)
    return [" ".join(words[start : start + LONGEST_SENTENCE]) for start in starts]
