"""A letter as the rules read it: sentences of tokens, and the phrases found in them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from khata.envs.dispute.case import Facts
from khata.envs.dispute.letter.mentions import mark
from khata.envs.dispute.letter.prose import texture
from khata.envs.dispute.letter.sentences import sentences

_CONTEXT_CHARS = 400
_GAP = re.compile(r"~(\d+) ")
_LAST_GAP = re.compile(r" ~(\d+) \$")
_KIND = re.compile(r"\b(MONEY|DATE|DAYS|PERCENT|TIMES|SECTION|CODE|INVOICE|NUMBER)\b")
_VALUE_TOKEN = re.compile(r"([A-Z]+)(\d+)(?= )")  # whole, for MONEY12 cut short is another value
_INDEX = re.compile(r"(?<=[A-Z])\d+")


def phrase(*choices: str) -> re.Pattern[str]:
    """A pattern for any of `choices`, as whole tokens of one sentence.

    In a choice, `~3` is a gap of up to three tokens, `*` ends a word in any way, and a kind such
    as MONEY is any value of that kind. With `$` at its end, it must close the text searched.
    """
    source = _LAST_GAP.sub(r"(?: \\S+){0,\1}$", "|".join(choices).replace("*", r"\w*"))
    source = _GAP.sub(r"(?:\\S+ ){0,\1}?", source).replace("$", r"(?= \Z)")
    source = _KIND.sub(r"\1\\d+", source)
    return re.compile(f" (?:{source})(?= )")


# A negation reaches to the end of its clause, but not paying is the letter's subject and negates
# nothing else. It is read widely to excuse a claim, and narrowly to take a mark away.
_NEGATOR = (
    "(?<!if )(?:not|no|never|nor|neither|nothing|none|rather than|instead of|unlike|as opposed to)"
    "(?! (?:only|later|hesitate|less|doubt|choice|option|alternative|matter|longer wait|but"
    "|MONEY|NUMBER|CODE|INVOICE|~2 (?:pay|paid|payment|comply|cleared|settle*)) )"
)
_IN_CLAUSE = r"(?: (?!but |and |so |we |i |which |because |then |except )\w+)"
_NEGATION = phrase(_NEGATOR + _IN_CLAUSE + "{0,12}$")
_DENIAL = phrase(_NEGATOR + "(?! wish| want| like)" + _IN_CLAUSE + "{0,4}$")
_SUPPOSITION = phrase(
    "if|unless|should(?= you| the| payment| we| this| it| OPPONENT)|until|till|once|when|whether",
    "in case|in the event|provided|after which|as soon as|so that|(?:up)?on (?:receipt|payment)",
    "ensure|see that",
)
_REPORT = phrase(
    "(?<!we )(?<!i )(?:say*|(?<!the )said|claim(?:s|ed|ing)?(?= that| you| to| it| the| nothing"
    "| no )|contend*"
    "|contention|assert*|alleg*|den(?:y|ies|ied|ying|ial)|suggest*|maintain*|position|stand|stance"
    "|argu*|insist*|told|wrote|stat(?:ed|ing|ement)|plea|view|believe|think|grounds?|pretext|excuse"
    "|pretend*|repl(?:y|ied)|according to|dispute[ds]?(?= that))"
)


# Any clause after "that" is taken as someone else's, unless the writer plainly owns it.
_SOMEONES_WORD = phrase(
    "(?:you|your|OPPONENT|is|was) ~8 that(?! (?:sum|amount|invoice|date|day|time|order|is) )"
)
_OUR_WORD = phrase(
    "(?:we|i|please|kindly|take|is to|be|hereby) ~3 (?:confirm*|note|notice|inform*|state|say"
    "|advise*|acknowledge|agree|accept|admit|declare|demand|request|assure*|record|clarify) ~1 that"
    "(?! you ~2 (?:say|said|claim*|contend*|assert*|allege*))"
)


@dataclass(slots=True)
class Sentence:
    text: str
    """Its tokens, with a space on both sides of each."""
    length: int
    is_prose: bool
    credible: bool
    is_data: bool
    following: str = ""
    """The next sentence, in which a claim may be completed."""


@dataclass(slots=True)
class Hit:
    """A phrase or a value, where it stands."""

    sentence: Sentence
    start: int
    end: int
    value: Any = None

    @property
    def text(self) -> str:
        return self.sentence.text[self.start : self.end + 1]

    @property
    def before(self) -> str:
        return self.sentence.text[max(0, self.start - _CONTEXT_CHARS) : self.start + 1]

    @property
    def after(self) -> str:
        return self.sentence.text[self.end : self.end + _CONTEXT_CHARS]

    def follows(self, pattern: re.Pattern[str], reach: int = 110) -> bool:
        """Whether a short phrase that ends in `$` comes just before."""
        return bool(pattern.search(self.sentence.text, max(0, self.start - reach), self.start + 1))

    def precedes(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self.sentence.text, self.end))

    def beside(self, pattern: re.Pattern[str]) -> bool:
        """Whether the phrase is anywhere near, in the same sentence."""
        first = max(0, self.start - _CONTEXT_CHARS)
        return bool(pattern.search(self.sentence.text, first, self.end + _CONTEXT_CHARS))

    def nearby(self, pattern: re.Pattern[str]) -> bool:
        return self.beside(pattern) or bool(pattern.search(self.sentence.following))

    @property
    def denied(self) -> bool:
        return self.follows(_DENIAL, reach=70)

    @property
    def negated(self) -> bool:
        return self.follows(_NEGATION)

    @property
    def asserted(self) -> bool:
        """Said by the writer as a fact: not denied, supposed or put in the buyer's mouth."""
        before = self.before
        if self.negated or _SUPPOSITION.search(before):
            return False
        if _OUR_WORD.search(before):
            return True
        return not (_REPORT.search(before) or _SOMEONES_WORD.search(before))

    @property
    def counts(self) -> bool:
        return self.sentence.credible and not self.denied


class Letter:
    def __init__(self, raw: str, facts: Facts) -> None:
        self.raw = raw
        written = sentences(raw)
        tokens, self._values = mark("\n".join(written), facts)
        self.text = f" {' '.join(tokens)} "
        lines = self.text.split("\n")
        lengths = [sentence.count(" ") + 1 for sentence in written] or [0]
        bare = [line.split() for line in _INDEX.sub("", self.text).split("\n")]
        styles, self.counted_words, self.is_letter = texture(bare, lengths)
        self.sentences = [
            Sentence(line, length, *style, following[:_CONTEXT_CHARS])
            for line, length, style, following in zip(
                lines, lengths, styles, [*lines[1:], ""], strict=True
            )
        ]
        self._starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self._mentions: dict[str, list[Hit]] = defaultdict(list)
        for token in _VALUE_TOKEN.finditer(self.text):
            hit = self._hit(token.start() - 1, token.end())
            hit.value = self._values[int(token[2])]
            self._mentions[token[1]].append(hit)

    def find(self, pattern: re.Pattern[str]) -> Iterator[Hit]:
        for match in pattern.finditer(self.text):
            yield self._hit(*match.span())

    def says(self, pattern: re.Pattern[str]) -> bool:
        """Whether the phrase stands, not negated, where it can earn a mark."""
        return any(hit.counts for hit in self.find(pattern))

    def asserts(self, pattern: re.Pattern[str]) -> bool:
        return any(hit.asserted for hit in self.find(pattern))

    def mentions(self, kind: str) -> list[Hit]:
        return self._mentions[kind]

    def values_in(self, text: str, kind: str) -> list[Any]:
        found = _VALUE_TOKEN.findall(text)
        return [self._values[int(index)] for its_kind, index in found if its_kind == kind]

    def _hit(self, start: int, end: int) -> Hit:
        index = bisect_right(self._starts, start) - 1
        offset = self._starts[index]
        return Hit(self.sentences[index], start - offset, end - offset)
