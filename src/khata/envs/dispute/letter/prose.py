"""Telling sentences from keywords, shuffled words, pasted data, repeats and padding."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ARTICLES = _words("the an our your its their my")
_PREPOSITIONS = _words("of to in on at by for from with under within against into upon")
_AUXILIARIES = _words(
    "is are was were be been am has have had will shall would should must can could do does did"
)
_SUBJECTS = _words("we i they")
_JOINERS = _words("and or but if unless because nor")
_GLUE = (
    _ARTICLES | _PREPOSITIONS | _AUXILIARIES | _SUBJECTS | _JOINERS
    | _words("a you us me it them this that these those which not no as so since please kindly all")
)  # fmt: skip
_VERBS = (
    _AUXILIARIES | _SUBJECTS
    | _words(
        "you it please kindly may pay remit take treat note send find let see clear settle make"
        " consider confirm contact call ignore owes stands remains remain comes makes made runs run"
        " ran fell took says sets set gives gave lets applies requires provides allows caps bears"
        " carries attracts amounts totals brings accrues follows holds shows show proves prove"
        " supports support means leaves rests demands calls claims includes paid sold got came"
        " entitles imposes fixes puts adds works compounds continues governs limits obliges"
    )
)  # fmt: skip
# What cannot come next in English. The empty word is the end of the sentence.
_CLOSED = _AUXILIARIES | _JOINERS | _words("of at with from") | {""}
_NEVER_BEFORE = {
    **dict.fromkeys(
        _ARTICLES, _CLOSED | _ARTICLES | _PREPOSITIONS | _SUBJECTS | {"a", "you", "this"}
    ),
    **dict.fromkeys(
        _words("of at from with under into within"),
        (_AUXILIARIES | _SUBJECTS | _words("of at to in by with for under")),
    ),
    **dict.fromkeys(
        _SUBJECTS, _ARTICLES | _SUBJECTS | _words("of to at with from for a you") | {""}
    ),
    **dict.fromkeys(_JOINERS, _words("and or but") | {""}),
}
_ON_TOPIC = frozenset(
    word[:4]
    for word in _words(
        "pay paid pays paying payment unpaid owe owed owes owing due dues overdue outstanding debt"
        " sum sums amount balance principal total money funds rupee cash figure price invoice bill"
        " interest rate bank compound month accrue calculation schedule goods material supply"
        " delivery order accept consignment contract agreed terms credit act law legal section"
        " statutory council court suit claim demand notice letter remit settle clear transfer"
        " dispute deny denial liable object record evidence document enclosed copy copies receipt"
        " challan ledger proof enterprise business firm company customer buyer client relationship"
        " account date day days deadline delay late wait time matter rights remedy costs proceed"
        " refer recover resolve amicable reply respond confirm contact call write reminder wages"
        " salary workers staff work request prefer hope trust thank regards sincerely faithfully"
        " yours dear sir madam subject signatory proprietor director registered tax position facts"
        " step action attention prompt cooperation value obligation commitment details question"
    )
)
_PUNCTUATION = frozenset(",:;()|=+{}")
_SHORTEST_SENTENCE = 3
_LONGEST_HEADING = 16
_MOST_HEADING_WORDS = 70
_LEAST_GLUE = 0.14
_MOST_REPEATED = 0.6
_MOST_GARBLED = 0.10


class Style(NamedTuple):
    is_prose: bool
    credible: bool
    """Prose, a heading or a labelled row. Nothing else can earn a mark."""


class Texture(NamedTuple):
    styles: list[Style]
    counted_words: int
    """Without repeats and padding."""
    is_letter: bool


def texture(sentences: Sequence[list[str]], lengths: Sequence[int]) -> Texture:
    """`sentences` hold tokens, and `lengths` their numbers of words as written."""
    styles = []
    seen: set[tuple[str, ...]] = set()
    prose = headings = junk = pairs = garbled = pasted = 0
    for tokens, length in zip(sentences, lengths, strict=True):
        words = [token for token in tokens if token not in _PUNCTUATION]
        followed = [
            after in _NEVER_BEFORE[word]
            for word, after in pairwise([*tokens, ""])
            if word in _NEVER_BEFORE
        ]
        pairs, garbled = pairs + len(followed), garbled + sum(followed)
        is_data = "{" in tokens or any("_" in word.strip("_") for word in words)
        pasted += is_data
        is_prose = not is_data and _is_sentence(words)
        labelled = ":" in tokens or "|" in tokens
        is_heading = not is_data and len(words) <= _LONGEST_HEADING * (1 + labelled)
        styles.append(Style(is_prose, is_prose or is_heading))

        runs = set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}
        if len(runs & seen) > _MOST_REPEATED * len(runs):
            continue
        seen |= runs
        if not any(word[:4] in _ON_TOPIC or word[0].isupper() for word in words):
            continue
        if is_prose:
            prose += length
        elif is_heading:
            headings += length
        else:
            junk += length
    is_letter = (
        garbled <= max(1, _MOST_GARBLED * pairs) and 2 * prose >= headings + 2 * junk and prose > 0
    )
    return Texture(styles, prose + min(headings, _MOST_HEADING_WORDS), is_letter and pasted < 4)


def _is_sentence(words: list[str]) -> bool:
    if len(words) < _SHORTEST_SENTENCE:
        return False
    has_verb = not _VERBS.isdisjoint(words) or any(word.endswith("ed") for word in words[1:])
    return has_verb and sum(word in _GLUE for word in words) >= _LEAST_GLUE * len(words)
