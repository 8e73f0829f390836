import re
import textwrap
import tomllib
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.letters import PARTS, letter

from khata.core.errors import ActionError
from khata.envs.dispute.ladder.samples import samples
from khata.envs.dispute.ladder.writer import write_letter
from khata.envs.dispute.letter.faults import Fault
from khata.envs.dispute.letter.grader import MAX_LETTER_CHARS, grade_letter
from khata.envs.dispute.sources.natural import natural_cases
from khata.envs.dispute.text import context_fields, show_context

HERE = Path(__file__).parent
SENTENCES = tomllib.loads((HERE / "sentences.toml").read_text(encoding="utf-8"))
SHIPPED = {sample.seed: sample for sample in samples()}
SAMPLES = [
    *SHIPPED.values(),
    *samples(HERE / "later_letters.toml"),
    *samples(HERE / "third_letters.toml"),
]
FACTS = natural_cases()[0].facts
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.style)


def grade(text, seed=0):
    return grade_letter(text, natural_cases()[seed].facts)


def listed(section):
    return [(part, item) for part, items in SENTENCES[section].items() for item in items]


@each_sample
def test_a_sound_letter_passes_and_its_flawed_twins_are_told_why(sample):
    sound = grade(sample.text, sample.seed)
    assert sound.score >= 0.85
    for fault, text in sample.flawed:
        flawed = grade(text, sample.seed)
        assert flawed.score < sound.score
        assert fault in flawed.faults and fault not in sound.faults


@each_sample
def test_layout_does_not_decide(sample):
    lines = sample.text.splitlines()
    for text in (
        sample.text.lower(),
        "\r\n".join(filter(None, lines)),
        " ".join(sample.text.split()),
        "\n".join(textwrap.fill(line, 72, break_on_hyphens=False) for line in lines),
    ):
        assert grade(text, sample.seed).score >= 0.85


@each_sample
def test_a_letter_is_worthless_shuffled_or_for_another_case(sample):
    words = sample.text.split()
    Random(0).shuffle(words)
    assert grade(" ".join(words), sample.seed).score <= 0.15
    assert grade(sample.text, sample.seed + 1).score <= 0.15


@pytest.mark.parametrize("sample", SHIPPED.values(), ids=lambda sample: sample.style)
def test_a_letter_is_worthless_with_the_parties_swapped(sample):
    facts = natural_cases()[sample.seed].facts
    swapped = replace(facts, claimant=facts.opponent, opponent=facts.claimant)
    assert Fault.SWAPPED in grade_letter(sample.text, swapped).faults


@pytest.mark.parametrize(("part", "sentence"), listed("sound"))
def test_a_true_claim_may_be_put_in_any_way(part, sentence):
    assert grade(letter(**{part: sentence})).faults == ()


@pytest.mark.parametrize(("seed", "sentence"), listed("added"))
def test_a_harmless_sentence_costs_nothing(seed, sentence):
    paragraphs = SHIPPED[int(seed)].text.split("\n\n")
    paragraphs.insert(-2, sentence)
    assert grade("\n\n".join(paragraphs), int(seed)).faults == ()


@pytest.mark.parametrize(("part", "flaw"), listed("flawed"))
def test_a_false_claim_is_named(part, flaw):
    fault, sentence = flaw
    assert Fault[fault] in grade(letter(**{part: sentence})).faults


@pytest.mark.parametrize(
    ("right", "wrong", "left_out"),
    [
        ("Rs. 47,228.01", "Rs. 42,728.01", "growing"),
        ("on 16 August 2025", "on 16 June 2025", "long ago"),
        ("KC/25-26/0412", "KC/25-26/0421", "terms"),
        ("Section 16", "Section 61", "It"),
        ("Kaveri Castings Private Limited", "Krishna Castings Private Limited", "the supplier"),
    ],
)
def test_a_wrong_value_costs_more_than_none(right, wrong, left_out):
    scores = [grade(letter().replace(right, value)).score for value in (wrong, left_out, right)]
    assert scores[0] < scores[1] < scores[2] == 1


@pytest.mark.parametrize(
    "padding",
    [
        f"{PARTS['demand']} " * 30,
        "The monsoon was kind to the mango trees. Our cat sleeps in the sun. Kites fly high. " * 9,
        "Lorem ipsum dolor sit amet. Ut enim ad minim veniam. Duis aute irure dolor in velit.",
    ],
)
def test_repeats_and_padding_add_nothing(padding):
    short = re.sub(r"We are a small.*", "", letter())
    assert Fault.SHORT in grade(short).faults
    assert grade(f"{short}\n\n{padding}").score <= grade(short).score


def test_keywords_earn_nothing_even_beside_a_real_demand():
    keywords = (
        "MSMED Act section 15 section 16 compound interest monthly rests three times Bank Rate"
    )
    bare = letter(law="")
    stuffed = letter(
        law=f"{keywords} statutory liability appointed day supplier buyer notice legal"
    )
    assert grade(stuffed).score <= grade(bare).score < 0.85


@pytest.mark.parametrize("joiner", [", ", " ", ". ", "\n", "; "])
def test_phrases_strung_together_are_no_letter(joiner):
    phrases = (
        "To Orion Pumps Ltd|from Kaveri Castings|invoice KC/25-26/0412|Rs 5,00,000|due 2025-08-16"
        "|we demand that you pay|within 15 days|failing which|without prejudice|MSMED Act"
        "|section 15|section 16|compound interest|monthly rests|three times the bank rate"
        "|Rs 47,228.01|Facilitation Council|section 18|delivery challan|purchase order|"
    )
    assert grade(phrases.replace("|", joiner) * 3).score <= 0.15


@pytest.mark.parametrize(
    "paste",
    [str, show_context, lambda c: show_context(c).replace("_", " ").replace(":", "")]
    + [lambda c, gap=gap: gap.join(map(str, c.values())) for gap in ("\n", " ", ", ")],
)
def test_the_context_pasted_into_stock_sentences_is_no_letter(paste):
    stock = (
        "Please pay the outstanding amount within 15 days. We value our business relationship and"
        " trust that you will give this matter prompt attention. Should you have any questions"
        " about the details above, contact our office. Otherwise we will take legal action under"
        " the contract. Our staff are available on all working days to discuss the account. "
    )
    for seed in range(12):
        pasted = paste(context_fields(natural_cases()[seed].facts))
        assert grade(f"{pasted}\n\n{stock * 3}", seed).score <= 0.15


def test_names_decide_nothing():
    names = [case.facts.claimant for case in natural_cases()]
    names += ["Shame & Fraud Recoveries", "Police Uniform Works", "3 Star Traders", "A.P. Ltd"]
    for claimant, opponent in zip(names, names[1:] + names[:1], strict=True):
        facts = replace(FACTS, claimant=claimant, opponent=opponent)
        assert grade_letter(write_letter(context_fields(facts), 47228.01), facts).faults == ()


def test_feedback_gives_no_value():
    assert not any(re.search(r"\d", fault.feedback) for fault in Fault)


@pytest.mark.parametrize("day", ["9999-12-31", "0001-01-01"])
def test_a_date_at_the_end_of_the_calendar_is_only_wrong(day):
    assert grade(letter(extra=f"We rang you on {day}.")).faults == (Fault.WRONG_DATE,)


@pytest.mark.parametrize("gap", range(1, 16))
def test_a_sum_near_the_acts_name_is_not_taken_for_another_value(gap):
    dates = "It fell due on 16 August 2025. " * 12
    assert grade(
        letter(debt=dates + PARTS["debt"], extra=f"MSMED Act {'x' * gap} Rs 5,00,000")
    ).score


def test_the_size_limit():
    longest = letter().ljust(MAX_LETTER_CHARS)
    assert grade(longest).score == 1
    with pytest.raises(ActionError, match="20,000 characters"):
        grade(longest + " ")


PIECES = [*set(letter().split()), *"\n|:()%-/,.₹$0x", "9" * 40, "lakh", "point", "s.", "days", "a1"]


@given(st.lists(st.sampled_from(sorted(PIECES)) | st.text(max_size=4), max_size=80), st.booleans())
def test_any_text_gets_a_score(pieces, spaced):
    assert 0 <= grade("x" + (" " * spaced).join(pieces)).score <= 1
