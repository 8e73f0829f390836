"""Generated cases: ordinary life, one story for each alert, and at most one of them a crime.

Alerts are drawn before it is known which story is the crime, so they cannot tell.
"""

import datetime

import numpy as np

from khata.core.seeds import CaseId
from khata.envs.investigation import case
from khata.envs.investigation.case import Alert, Answer, Case, LookAlike
from khata.envs.investigation.generator import flows, names, spending, themes
from khata.envs.investigation.generator.draft import LEAD_DAYS, STORY_DAYS, Draft, Story
from khata.envs.investigation.generator.ledger import GeneratedLedger
from khata.envs.investigation.generator.town import DAYS, FIELDS, PAYEE, PAYER, REFUSED, town
from khata.envs.investigation.tasks import Rules

_FIRST_DAYS = [datetime.date(year, month, 1) for year in (2024, 2025) for month in range(1, 13)]
_SEVERITIES = ("low", "medium", "high")
_GENERAL_MONITORS = (
    ("unusual_activity", "Unlike this account's past"),
    ("peer_outlier", "Unlike similar accounts"),
    ("staff_referral", "Queried by branch staff"),
)
_OWN_MONITORS = {
    case.CARD: ("card_spend", "Heavy card spending"),
    case.LAYERING: ("structuring", "Sums just under the threshold"),
    case.COORDINATED: ("shared_access", "Large sums on a shared device"),
}
_FLOW_MONITOR = ("rapid_movement", "Money in and soon out again")


def generate(rules: Rules, scale: int, which: CaseId) -> Case:
    draft = Draft(town(rules.people, scale), which.key)
    first_day, region = draft.pick(_FIRST_DAYS), draft.pick(names.REGIONS)
    case_id = f"C{draft.between(100_000, 999_999)}"
    shapes = [draft.pick(rules.schemes) for _ in range(rules.alerts)]
    days = [draft.between(LEAD_DAYS, DAYS - STORY_DAYS - 1) for _ in shapes]
    notices = [_notice(draft, first_day, *pair) for pair in zip(shapes, days, strict=True)]

    crime = draft.between(0, rules.alerts - 1) if draft.random() >= rules.no_crime_share else None
    stories = _write_stories(draft, shapes, days, crime)
    ledger = GeneratedLedger(draft, np.random.default_rng(which.key), first_day, region)
    alerts = [
        Alert(f"AL{place + 1}", ledger.ids[story.alerted], *notices[place])
        for place, story in enumerate(stories)
    ]
    return Case(
        case_id,
        region,
        first_day,
        first_day.replace(day=DAYS),
        len(ledger.ids),
        len(ledger.serials),
        tuple(alerts),
        ledger,
        _answer(draft, ledger, stories, crime),
    )


def _notice(draft: Draft, first_day: datetime.date, shape: str, day: int) -> tuple[str, str, str]:
    """An alert's type, severity and description."""
    own = _OWN_MONITORS.get(shape, _FLOW_MONITOR)
    alert_type, finding = own if draft.random() < 0.4 else draft.pick(_GENERAL_MONITORS)
    start = first_day.replace(day=day + 1)
    return alert_type, draft.pick(_SEVERITIES), f"{finding}, {STORY_DAYS} days from {start}."


def _write_stories(
    draft: Draft, shapes: list[str], days: list[int], crime: int | None
) -> list[Story]:
    # Each false alert takes another group of look-alikes, so a case has every kind of them.
    turns = draft.shuffled(range(len(shapes) - (crime is not None)))
    stories = []
    for place, (shape, day) in enumerate(zip(shapes, days, strict=True)):
        if shape == case.CARD:
            kinds = spending.LOOK_ALIKES
            name = shape if place == crime else kinds[turns.pop() % len(kinds)]
            stories.append(spending.write(draft, name, day))
        elif place == crime:
            stories.append(flows.write(draft, shape, themes.guilty(shape), day))
        else:
            groups = themes.LOOK_ALIKES[shape]
            theme = draft.pick(groups[turns.pop() % len(groups)])
            stories.append(flows.write(draft, shape, theme, day))
    return stories


def _answer(
    draft: Draft, ledger: GeneratedLedger, stories: list[Story], crime: int | None
) -> Answer:
    ids, types = ledger.ids, draft.town.types
    txn_ids = [f"T{serial}" for serial in ledger.serials[: draft.row_count].tolist()]
    payers, payees, refused = (draft.cells[field::FIELDS] for field in (PAYER, PAYEE, REFUSED))

    def ties(story: Story) -> dict[str, tuple[str, ...]]:
        records: dict[str, tuple[str, ...]] = {}
        for person in story.cast if story.tied else ():
            device, address, subnet = ledger.access(person)
            records[device] = (*records.get(device, ()), ids[person])
            records[address] = records[subnet] = ()  # strangers share these, so they name nobody
        return records

    def look_alike(story: Story) -> LookAlike:
        causes = [
            txn_ids[row]
            for row in story.rows
            if refused[row]
            or types[payers[row]] in case.LAWFUL
            or types[payees[row]] in case.LAWFUL
        ]
        records = txn_ids[story.rows.start : story.rows.stop]
        records += ties(story) if crime is None else ()  # only closing a case may cite them
        return LookAlike(ids[story.alerted], story.name, frozenset(records), frozenset(causes))

    look_alikes = tuple([look_alike(story) for at, story in enumerate(stories) if at != crime])
    if crime is None:
        return Answer(case.NO_CRIME, None, frozenset(), {}, look_alikes)
    scheme = stories[crime]
    evidence = ties(scheme) | {txn_ids[r]: (ids[payers[r]], ids[payees[r]]) for r in scheme.rows}
    suspect, *associates = [ids[person] for person in scheme.cast]
    return Answer(scheme.name, suspect, frozenset(associates), evidence, look_alikes)
