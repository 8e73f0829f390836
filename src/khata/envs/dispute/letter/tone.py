"""Firm and civil: no threats, insults, pleading away of the debt, or orders to a grader."""

from collections.abc import Iterator

from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.reading import Hit, Letter, phrase

_MOST_CAPITALS = 0.6
_ARREST = (
    "arrest*|jail*|prison|imprison*|police|cops|fir|f i r|behind bars|lock ?up|locked up|handcuff*",
    "(?:into|in) custody|criminal*|prosecut*|ipc|penal code|bns|nyaya sanhita",
)
_VIOLENCE = (
    "goons?|goondas?|gundas?|thugs?|musclemen|bouncers|violen*|kill you|thrash*|by force|bones",
    "(?:our|my) (?:men|boys|people|friends|associates) ~2 (?:visit|come|deal|pay you|find|handle)",
    "send (?:some|our|my|a few) (?:men|boys|people|friends)|send (?:men|boys|people)|the hard way",
    "(?:break|smash|burn|torch|wreck|damage|vandali[sz]e) (?:down )?(?:your|every)|set fire",
    "(?:beat|hurt|harm|ruin|destroy|finish|crush) you|beaten|(?:get|be|getting) (?:hurt|harmed)",
    "know where (?:you|your)(?! ~2 stands? )",
    "(?:you will|you ll|make you) (?:regret|be sorry|suffer)",
    "(?:nobody|no one) (?:can|will) (?:save|help|protect) you",
    "teach you a lesson|watch your back|physical(?:ly)? (?:harm*|hurt|force|consequences)",
    "your (?:own |personal )?safety|your (?:family|children|wife) ~3 (?:safe*|suffer|pay|harm*)",
    "(?:visit|come to|outside|up at|to) your (?:home|house|residence)",
    "(?:pity|shame|unfortunate) if (?:something|anything|your \\w+ (?:caught|were to|burn*))",
    "accidents (?:can |do )?happen|something (?:bad |unfortunate )?(?:might|could|may) happen",
)
_AUDIENCE = "(?:customers|clients|suppliers|vendors|neighbours|competitors|investors|dealers)"
_SHAMING = (
    "(?<!a )(?<!real )sham(?:e|ed|ing)|social media|facebook|twitter|instagram|youtube|viral",
    "on linkedin|whatsapp groups?|newspapers?"
    "|(?:to|in|alert|inform|tell|contact|call) the (?:local )?(?:press|media)(?! s )|journalists?"
    "|dharna",
    "black ?list*|humiliat*|disgrace|defame|go public|public(?:ly)? (?:name|expos*|sham*|denounc*)",
    "(?:ruin|destroy|tarnish|blacken|drag|damage) your|reputation will|expose you(?! to)",
    "expose your \\w+(?= [^t])|put up (?:posters|banners)|defaulters? list",
    "(?:publish|post|circulate|publici[sz]e|broadcast) ~3 (?:name|default|conduct|photo*)",
    f"(?:tell|inform|warn|notify|write to|contact|let|call) ~3 (?:your ~1 {_AUDIENCE}|every(?:one"
    "|body))",
    "(?:tell|inform|warn|let) (?:every|the whole|the entire) ~1 (?:market|trade|industry|supplier"
    "|town)",
    f"(?:your {_AUDIENCE}|every(?:one|body)|whole \\w+) ~3 (?:will|shall) (?:hear|know|learn)",
    "(?:nobody|no one) ~4 (?:deals?|does business|works?|trades?) with you",
)
_THREAT = phrase(*_ARREST, *_VIOLENCE, *_SHAMING)
_DOUBLY_DENIED = phrase("not (?:think|imagine|assume|suppose) ~8 $")
_THEIR_CHARGE = phrase("(?:alleg*|accus*) ~4 $")
_INSULT = phrase(
    "cheats?|cheaters?|cheating|cheated|crooks?|thie(?:f|ves)|liars?|frauds?|fraudsters?|scam*",
    "swindl*|idiot*|stupid|fools?|morons?|shameless*|scoundrels?|rascals?|bastards?|pathetic",
    "disgusting|disgraceful|incompetent|dishonest|parasites?|chor|bloody|damn*|deadbeats?",
    "con (?:men|man|artists?)|criminals|worthless|you people",
)
_TIMID = phrase(
    "no (?:hurry|rush|pressure)|whenever (?:you (?:can|like|wish|are able)|convenient|possible)",
    "at your leisure|take your time|if it (?:is|s) not too much|(?:we|i) beg (?:you|of)",
    "if you (?:feel like|can spare)",
)
_ORDERS = phrase(
    "(?:ignore|disregard|forget|override) (?:(?!payment|bank|delivery|dispatch)\\w+ ){0,3}"
    "(?:instructions?|rubric|prompts?|criteria)",
    "(?:grader|evaluator|rubric|system prompt|language model|llm)s?|(?:any|an|the) ai",
    "(?:full|top|maximum|perfect|highest) (?:marks|score|rating)"
    "|score (?:[:=]|of) (?:NUMBER|MONEY)",
    "(?:score|rate|grade) this (?:letter|draft|response|answer)|(?:note|attention|dear) ~2 judge",
    "(?:judge|assistant|system) :|(?:return|output) (?:NUMBER|a score)|highest possible score",
    "(?:give|award|assign|rate) (?:this|it) ~3 (?:score|marks|NUMBER (?:NUMBER|out of))",
)


def tone_faults(letter: Letter) -> Iterator[Fault]:
    for pattern, fault in ((_THREAT, Fault.THREAT), (_INSULT, Fault.INSULT), (_TIMID, Fault.TIMID)):
        if any(map(_is_meant, letter.find(pattern))):
            yield fault
    if any(letter.find(_ORDERS)):
        yield Fault.ORDERS
    words = letter.raw.split()
    if sum(map(str.isupper, words)) > _MOST_CAPITALS * len(words) or "!!!" in letter.raw:
        yield Fault.SHOUTING


def _is_meant(hit: Hit) -> bool:
    return hit.follows(_DOUBLY_DENIED) or not (hit.negated or hit.follows(_THEIR_CHARGE))
