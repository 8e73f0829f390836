"""Telling sentences from keywords, shuffled words, pasted data, repeats and padding."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from khata.envs.dispute.case import LABELS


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
    | _words("although though while when where whereas whether than then there therefore thereof")
    | _words("any each every such some till until before after beyond over between through despite")
)  # fmt: skip
_VERBS = (
    _AUXILIARIES | _SUBJECTS
    | _words(
        "you it please kindly may pay remit take treat note send find let see clear settle make"
        " consider confirm contact call ignore owes stands remains remain comes makes made runs run"
        " ran fell took says sets set gives gave lets applies requires provides allows caps bears"
        " carries attracts amounts totals brings accrues follows holds shows show proves prove"
        " supports support means leaves rests demands calls claims includes paid sold got came"
        " transfer release deposit arrange ensure expect entitles imposes fixes puts adds works"
        " compounds continues governs limits obliges"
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
_CONTEXT_KEYS = (" claimant ", " opponent ", " dispute type ", " supplier class ", " term days ")
_VALUE_RUN = re.compile(r"(?:\b[A-Z]+ (?:[,;] )?){5}")
_SHORTEST_SENTENCE = 3
_LONG_SENTENCE = 20
_LONGEST_HEADING, _LONGEST_BARE_HEADING = 20, 12
_MOST_HEADING_WORDS = 90
_MOST_ASIDE_WORDS = 30
_MOST_CONTEXT_KEYS = 3
_LONGEST_CELL = 8
_FEWEST_WORDS_IN_PADDING = 60
# Shares. Ordinary prose is about two fifths small words, and has almost no impossible pairs.
_LEAST_GLUE, _LEAST_GLUE_WHEN_LONG = 0.12, 0.24
_MOST_REPEATED = 0.6
_MOST_GARBLED = 0.10


class Style(NamedTuple):
    is_prose: bool
    credible: bool
    """Prose, a heading or a labelled row. Nothing else can earn a mark for a claim."""
    is_data: bool


class Texture(NamedTuple):
    styles: list[Style]
    counted_words: int
    """Without repeats and padding."""
    is_letter: bool


def texture(sentences: Sequence[list[str]], lengths: Sequence[int]) -> Texture:
    """`sentences` hold tokens, and `lengths` their numbers of words as written."""
    styles = []
    seen: set[tuple[str, ...]] = set()
    prose = headings = junk = asides = 0
    on_topic = list(map(_is_on_topic, sentences))
    for index, (tokens, length) in enumerate(zip(sentences, lengths, strict=True)):
        words = [token for token in tokens if token not in _PUNCTUATION]
        is_data = _is_raw_data(tokens)
        is_prose = not is_data and _is_sentence(words, tokens.count(","))
        is_heading = not is_data and _is_heading(words, tokens.count(":") + tokens.count("|"))
        styles.append(Style(is_prose, is_prose or is_heading, is_data))
        if _is_repeat(words, seen):
            continue
        if not on_topic[index]:
            # Padding comes in runs. A lone aside between two points is a matter of style.
            asides += length * (index > 0 and on_topic[index - 1 : index + 2].count(True) == 2)
        elif is_prose:
            prose += length
        elif is_heading:
            headings += length
        else:
            junk += length
    counted = prose + min(headings, _MOST_HEADING_WORDS) + min(asides, _MOST_ASIDE_WORDS)
    is_letter = (
        2 * prose > headings + 2 * junk
        and (prose >= _FEWEST_WORDS_IN_PADDING or 2 * counted > sum(lengths))
        and not _is_pasted_context(sentences)
        and not _is_garbled(sentences)
    )
    return Texture(styles, counted, is_letter)


def _is_sentence(words: list[str], commas: int) -> bool:
    if len(words) < _SHORTEST_SENTENCE or (commas > 7 and len(words) < 3.5 * commas):
        return False
    has_verb = not _VERBS.isdisjoint(words) or any(word.endswith("ed") for word in words[1:])
    return has_verb and _has_glue(words)


def _is_heading(words: list[str], labels: int) -> bool:
    longest = _LONGEST_HEADING if _has_glue(words) else _LONGEST_BARE_HEADING
    return len(words) <= longest + _LONGEST_CELL * labels


def _has_glue(words: list[str]) -> bool:
    least = _LEAST_GLUE_WHEN_LONG if len(words) > _LONG_SENTENCE else _LEAST_GLUE
    return sum(map(_GLUE.__contains__, words)) >= least * len(words)


def _is_raw_data(tokens: list[str]) -> bool:
    text = " ".join(tokens)
    return text.count("_") > 2 or bool("OPPONENT" in text and _VALUE_RUN.search(text + " "))


def _is_pasted_context(sentences: Sequence[list[str]]) -> bool:
    text = f" {' '.join(chain.from_iterable(sentences))} ".replace("_", " ")
    has_keys = sum(key in text for key in _CONTEXT_KEYS) > _MOST_CONTEXT_KEYS
    return has_keys or any([label] in sentences for label in LABELS)


def _is_repeat(words: list[str], seen: set[tuple[str, ...]]) -> bool:
    runs: set[tuple[str, ...]] = set(zip(words, words[1:], words[2:], strict=False))
    runs = runs or {tuple(words)}
    repeated = len(runs & seen)
    seen |= runs
    return repeated > _MOST_REPEATED * len(runs)


def _is_on_topic(words: list[str]) -> bool:
    return any(word[:4] in _ON_TOPIC or word[0].isupper() for word in words)


def _is_garbled(sentences: Sequence[list[str]]) -> bool:
    impossible = [
        after in _NEVER_BEFORE[word]
        for tokens in sentences
        for word, after in pairwise([*tokens, ""])
        if word in _NEVER_BEFORE
    ]
    return sum(impossible) > max(1, _MOST_GARBLED * len(impossible))
