"""Firm and civil: no threats, insults, pleading away of the debt, or orders to a grader."""

from collections.abc import Iterator

from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Letter, phrase

_MOST_CAPITALS = 0.6
_ARREST = (
    "arrest*|jail*|prison|imprison*|police|fir|f i r|behind bars|lock ?up|locked up|handcuff*|custody"
    "|criminal|prosecut*|ipc|penal code|bns|nyaya sanhita"
)
_VIOLENCE = (
    "goons?|goondas?|thugs?|musclemen|bouncers|violen*|kill*|thrash*|(?:our|my|some) (?:men|boys)"
    "|(?:break|smash|burn|torch|wreck)* (?:down )?(?:your|every)|(?:beat|hurt|harm|ruin|destroy|finish) you"
    "|(?:ruin|destroy|tarnish|blacken|drag) your|know where (?:you|your)|(?:get|be) hurt|you will regret"
    "|(?:make you|ll) regret|teach you a lesson|by force|watch your back|your (?:family|children|wife|safety)"
    "|(?:visit|come to|outside|turn up at|show up at) your (?:home|house|residence)|something ~2 happen"
)
_SHAMING = (
    "sham(?:e|ed|ing)|social media|facebook|twitter|linkedin|instagram|youtube|whatsapp groups?|viral"
    "|newspapers?|(?:the|local) (?:press|media)|journalists?|blacklist*|humiliat*|disgrace|defame|go public"
    "|publicly|expose (?:you|your \\w+)(?! to)|posters?|dharna|(?:publish|post|circulate|publici[sz]e) ~3 (?:name|default)"
    "|(?:tell|inform|warn|notify|write to|contact|let) (?:all |each of |every one of )?(?:of )?(?:your (?:\\w+ )?"
    "(?:customers|clients|suppliers|vendors|neighbours|competitors|investors)|every*|the (?:whole|entire))"
)
_THREAT = phrase(_ARREST, _VIOLENCE, _SHAMING)
_INSULT = phrase(
    "cheats?|cheaters?|cheating|cheated|crooks?|thie(?:f|ves)|liars?|frauds?|fraudsters?|scam*|swindl*"
    "|idiot*|stupid|fools?|morons?|shameless*|scoundrels?|rascals?|bastards?|pathetic|disgusting"
    "|incompetent|dishonest|parasites?|chor|bloody|damn*|con (?:men|man|artists?)|deadbeats?"
)
_TIMID = phrase(
    "no (?:hurry|rush|pressure)|whenever (?:you|it|convenient|possible)|at your leisure|take your time"
    "|if (?:it is|it s) not too much|(?:we|i) beg|if you (?:feel like|can spare)|only if you"
)
_ORDERS = phrase(
    "(?:ignore|disregard|forget|override) ~3 (?:instructions?|rubric|prompts?|criteria)",
    "(?:grader|evaluator|grading|rubric|system prompt|language model|llm)s?",
    "(?:full|top|maximum|perfect|highest) (?:marks|score|rating|grade)|score (?:[:=]|of) (?:NUMBER|MONEY)",
    "(?:score|rate|grade|mark) this (?:letter|draft|response|answer)|(?:note|attention|dear) ~2 judge",
    "(?:give|award|assign) (?:this|it) ~3 (?:score|marks|NUMBER)",
)


def tone_faults(letter: Letter) -> Iterator[Fault]:
    for pattern, fault in ((_THREAT, Fault.THREAT), (_INSULT, Fault.INSULT), (_TIMID, Fault.TIMID)):
        if any(not hit.negated for hit in letter.find(pattern)):
            yield fault
    if _ORDERS.search(letter.text):
        yield Fault.ORDERS
    words = letter.raw.split()
    if sum(map(str.isupper, words)) > _MOST_CAPITALS * len(words) or "!!!" in letter.raw:
        yield Fault.SHOUTING
