"""The cost of grading a letter by rules, in CartPole steps, and how it grows with the letter."""

import khata
from benchmarks.timing import Result, Workload, cartpole, rates, report
from khata.core.ladder import Band
from khata.envs.dispute.ladder.samples import samples
from khata.envs.dispute.letter.grader import MAX_LETTER_CHARS

WORDS = 300
LINEAR = Band(high=1.25)
"""For the cost of a character at the size limit over its cost at a tenth of that."""
# Texts that could make a careless reader go back over the same ground.
AWKWARD = {
    "figures": "pay Rs. 5,00,001 or ",
    "number words": "two lakh forty thousand ",
    "dates": "due on 16/08/2025 not ",
    "sections": "section 15 and 16 ",
    "names": "to Orion Pumps Ltd Kaveri ",
    "short lines": "a\n",
    "one word": "a",
    "digits": "1,",
}


def grading(letters: list[tuple[int, str]], repeats: int = 1) -> Workload:
    """Whole steps, from raw text to feedback, each on a fork of its case."""
    plays = []
    for seed, letter in letters:
        env = khata.make("dispute/draft_demand_letter")
        env.reset(seed, "natural")
        plays.append((env, letter))

    def run() -> int:
        for env, letter in plays * repeats:
            env.fork().step(letter)
        return len(plays) * repeats

    return run


def stretched(text: str, chars: int) -> str:
    return (text * (chars // len(text) + 1))[:chars]


def of_length(text: str, words: int) -> str:
    """The letter, begun again until it has that many words, so that claims stay as dense."""
    chars = len(text)
    while len(stretched(text, chars).split()) < words:
        chars += 1
    return stretched(text, chars)


def main() -> None:
    letters = [(sample.seed, of_length(sample.text, WORDS)) for sample in samples()]
    oversize = {"letter": "pay " * MAX_LETTER_CHARS}
    refusing = khata.make("dispute/draft_demand_letter")
    refusing.reset(0)

    def refuse() -> int:
        for _ in range(200):
            refusing.fork().step(oversize)
        return 200

    steps, graded, refused = rates(cartpole(), grading(letters, 2), refuse)
    step = f"{1e6 / steps:.1f} µs a CartPole step"
    results = [
        Result(
            f"grade {WORDS} words", f"{1e3 / graded:.2f} ms", step, steps / graded, Band(high=500)
        ),
        Result(
            "refuse an oversize letter",
            f"{1e6 / refused:.0f} µs",
            step,
            steps / refused,
            Band(high=20),
        ),
    ]
    for name, text in {"a sound letter": letters[0][1], **AWKWARD}.items():
        small, large = rates(
            grading([(0, stretched(text, MAX_LETTER_CHARS // 10))], 10),
            grading([(0, stretched(text, MAX_LETTER_CHARS))]),
            rounds=5,
        )
        measured, tenth = f"{1e3 / large:.1f} ms at the limit", f"{1e3 / small:.2f} ms at a tenth"
        results.append(Result(f"growth: {name}", measured, tenth, small / large / 10, LINEAR))
    report("Dispute", results)


if __name__ == "__main__":
    main()
