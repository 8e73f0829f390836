import re
from collections import Counter
from datetime import date, timedelta
from random import Random

import pytest

import khata
from khata.core.seeds import case_id
from khata.envs.dispute import SUITE
from khata.envs.dispute.case import LABELS, last_day_to_pay
from khata.envs.dispute.ladder.heuristics import amounts, dates
from khata.envs.dispute.sources import load_case
from khata.envs.dispute.sources.emails import wording
from khata.envs.dispute.sources.natural import natural_cases
from khata.envs.dispute.sources.story import draw_story

SPLITS = ("train", "dev", "test")


def cases(split, count):
    return [load_case(case_id(SUITE.tasks[0], split, seed)) for seed in range(count)]


@pytest.mark.parametrize(("term", "days"), [(None, 15), (7, 7), (45, 45), (60, 45)])
def test_the_last_day_to_pay(term, days):
    assert last_day_to_pay(date(2024, 2, 1), term) == date(2024, 2, 1) + timedelta(days)


def test_stories_keep_the_rules():
    stories = [draw_story(Random(seed)) for seed in range(3000)]
    for story in stories:
        facts = story.facts
        assert facts.last_day_to_pay <= facts.due_date < facts.as_of <= date(2026, 9, 30)
        assert facts.amount > 0 and all(paid > 0 for paid in facts.payments)
        assert bool(facts.payments) == (facts.dispute_type == "partial_payment")
        assert all(day < facts.last_day_to_pay for day in story.paid_on)
        if story.objected_on:
            assert story.objected_on < min(facts.accepted_on, story.delivered_on + timedelta(15))
        else:
            assert facts.accepted_on == story.delivered_on
    labels = Counter(story.facts.dispute_type for story in stories)
    assert all(900 < labels[label] < 1100 for label in LABELS)
    assert 430 < sum(not story.facts.covered for story in stories) < 570


def test_splits_share_no_wording():
    lines = [line for split in SPLITS for kind in wording(split).values() for line in kind]
    assert len(lines) == len(set(lines))
    assert wording("train").keys() == wording("dev").keys() == wording("test").keys()


def test_no_case_comes_twice():
    drawn = [case.facts for split in SPLITS for case in cases(split, 700)]
    assert len({(facts.amount, facts.accepted_on, facts.as_of) for facts in drawn}) == len(drawn)


@pytest.mark.parametrize("split", SPLITS)
def test_every_answer_follows_from_the_email(split):
    for case in cases(split, 300):
        facts, body = case.facts, case.email.body
        assert facts.claimant.rstrip(".") in body and facts.opponent.rstrip(".") in body
        assert {facts.invoice_total, *facts.payments} <= set(amounts(body))
        has_term = re.search(rf"\b{facts.written_term_days}[ -](?:day|din)", body)
        assert facts.due_date in dates(body) or (has_term and facts.accepted_on in dates(body))


def test_natural_cases_are_whole_and_balanced():
    natural = natural_cases()
    assert Counter(case.facts.dispute_type for case in natural) == dict.fromkeys(LABELS, 20)
    for case in natural:
        facts, text = case.facts, f"{case.email.subject} {case.email.body}".lower()
        assert all(
            name.lower() in text for name in (facts.claimant, facts.opponent, facts.invoice_no)
        )
        assert bool(facts.payments) == (facts.dispute_type == "partial_payment")
        assert facts.written_term_days in (None, (facts.due_date - facts.accepted_on).days)
        assert facts.days_overdue > 0


def test_sixty_seeds_show_each_natural_email_once():
    env = khata.make("dispute/classify_dispute")
    assert len({env.reset(seed, "natural").text for seed in range(60)}) == 60
