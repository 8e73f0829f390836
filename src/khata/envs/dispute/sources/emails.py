"""Writing a story as an email, in the wording of one split.

Every label's email talks of payments, objections and promises. What tells them apart is which
invoice the talk is about, and what came last.
"""

import functools
import re
import tomllib
from datetime import date, timedelta
from decimal import Decimal
from importlib.resources import files
from random import Random

from khata.envs.dispute.case import Email
from khata.envs.dispute.sources.story import Story
from khata.envs.dispute.values.amounts import grouped
from khata.envs.dispute.values.dates import MONTHS, spelled

_VOICES = ("formal", "curt", "pleading", "hinglish")
_HINGLISH_MARK = "hi: "
_TO_THE_BUYER = {"they": "you", "them": "you", "their": "your"}
_TO_AN_ADVISER = {"they": "they", "them": "them", "their": "their"}
# Words that carry no fact, so that a slip in one leaves every answer in the text.
_TYPOS = {
    "payment": "paymnet",
    "invoice": "invocie",
    "received": "recieved",
    "please": "pls",
    "account": "acount",
    "material": "materail",
    "amount": "amt",
    "against": "agnst",
}
_MISTYPED = re.compile(rf"\b(?:{'|'.join(_TYPOS)})\b")


@functools.cache
def wording(split: str) -> dict[str, list[str]]:
    """Each kind of sentence, with the ways that this split alone has of saying it."""
    source = files(__package__).joinpath("wording", f"{split}.toml")
    return tomllib.loads(source.read_text(encoding="utf-8"))


def write_email(story: Story, split: str, chance: Random) -> Email:
    voice = chance.choice(_VOICES)
    blanks = _blanks(story, chance)

    def say(kind: str) -> str:
        lines = wording(split)[kind]
        hinglish = [line for line in lines if line.startswith(_HINGLISH_MARK)]
        english = [line for line in lines if line not in hinglish]
        line = chance.choice(hinglish if hinglish and voice == "hinglish" else english)
        said = line.removeprefix(_HINGLISH_MARK).format_map(blanks)
        return said[0].upper() + said[1:]

    position, quote = _position(story, chance)
    middle = [_supply(story, chance), _money(story, chance) + position]
    for aside in _asides(chance):
        middle.insert(chance.randint(0, 1) * len(middle), [aside])
    paragraphs = [[f"open_{voice}", "parties"], *middle, [f"close_{voice}"]]
    gap = "\n" if voice == "curt" else "\n\n"
    body = gap.join(" ".join(map(say, kinds)) for kinds in paragraphs if kinds)
    body += f"\n\n{say('signature')}"
    if quote:
        body += f"\n\n{say('quote_header')}\n> {say(quote)}"
    subject = say("subject")
    if chance.random() < 0.2:
        subject, body = f"Fwd: {subject}", f"{say('forward')}\n\n{body}"
    if chance.random() < 0.3:
        body = _MISTYPED.sub(lambda word: chance.choice((word[0], _TYPOS[word[0]])), body)
    return Email(subject, body.replace("..", "."), story.facts.as_of)


def _supply(story: Story, chance: Random) -> list[str]:
    dated = chance.random() < 0.5
    if story.facts.written_term_days is None:
        terms = "terms_oral"
    elif story.objected_on:
        terms = "terms_from_acceptance"
    else:
        terms = "terms_with_date" if dated else "terms_from_delivery"
    return ["invoice", "delivery", *(["objection"] if story.objected_on else []), terms]


def _money(story: Story, chance: Random) -> list[str]:
    if payments := len(story.facts.payments):
        balance = ["balance" if chance.random() < 0.35 else "rest_unpaid"]
        return ["paid_once" if payments == 1 else "paid_twice", *balance]
    return [chance.choice(("unpaid", "payment_fell_through"))]


def _position(story: Story, chance: Random) -> tuple[list[str], str | None]:
    """What the buyer says of the debt: in the writer's words, or in a quoted reply."""
    if story.facts.dispute_type == "payment_denial":
        if chance.random() < 0.3:
            return ["see_reply"], "quote_denies"
        return [chance.choice(("denies", "admitted_then_denied"))], None
    if chance.random() < 0.3:
        return ["see_reply"], "quote_admits"
    return [chance.choice(("stalls", "denied_then_admitted"))], None


def _asides(chance: Random) -> list[str]:
    earlier = chance.choice(("earlier_settled", "earlier_in_parts", "earlier_disputed"))
    return [kind for kind, odds in ((earlier, 0.7), ("third_firm", 0.5)) if chance.random() < odds]


def _blanks(story: Story, chance: Random) -> dict[str, object]:
    facts = story.facts
    money_style, date_style = chance.randrange(6), chance.randrange(6)
    sums = {
        "total": facts.invoice_total,
        "owed": facts.amount,
        "stray": story.stray_sum,
        "earlier_total": story.earlier.total,
        **{f"paid{number}": paid for number, paid in enumerate(facts.payments, 1)},
    }
    days = {
        "invoiced": story.invoiced_on,
        "delivered": story.delivered_on,
        "objected": story.objected_on,
        "accepted": facts.accepted_on,
        "due": facts.due_date,
        "stray_on": facts.last_day_to_pay - timedelta(chance.randint(1, 14)),
        "earlier_on": story.earlier.issued_on,
        **{f"paid{number}_on": day for number, day in enumerate(story.paid_on, 1)},
    }
    return {
        **{name: _money_text(amount, money_style) for name, amount in sums.items()},
        **{name: _date_text(day, date_style) for name, day in days.items() if day},
        **chance.choice((_TO_THE_BUYER, _TO_AN_ADVISER)),
        "claimant": facts.claimant,
        "opponent": chance.choice(("", "", "M/s ")) + facts.opponent,
        "third": story.third_firm,
        "writer": story.writer,
        "goods": story.goods,
        "invoice": facts.invoice_no,
        "earlier": story.earlier.number,
        "term": facts.written_term_days,
    }


def _money_text(amount: Decimal, style: int) -> str:
    if style >= 4 and amount >= 10**5 and amount % 1000 == 0:
        unit, size = ("crore", 10**7) if amount >= 10**7 else ("lakh", 10**5)
        return f"Rs {(amount / size).normalize():f} {unit}"
    return ("Rs. {}/-", "₹{}", "INR {}", "{} rupees", "Rs {}", "Rs.{}")[style].format(
        grouped(amount)
    )


def _date_text(day: date, style: int) -> str:
    month = MONTHS[day.month - 1].title()
    ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return (
        f"{day:%d/%m/%Y}",
        f"{day:%d.%m.%Y}",
        f"{day.day}{ending} {month[:3]} {day.year}",
        spelled(day),
        f"{day:%d}-{month[:3]}-{day:%y}",
        f"{month} {day.day}, {day.year}",
    )[style]
