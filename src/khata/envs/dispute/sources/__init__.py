"""Where cases come from. The rules and the graders see only a `Case`."""

import random

from khata.core.seeds import CaseId
from khata.envs.dispute.case import Case
from khata.envs.dispute.sources.emails import write_email
from khata.envs.dispute.sources.natural import natural_cases
from khata.envs.dispute.sources.story import draw_story


def load_case(case: CaseId) -> Case:
    if case.split == "natural":
        return natural_cases()[case.seed % len(natural_cases())]
    chance = random.Random(case.key)
    story = draw_story(chance)
    return Case(write_email(story, case.split, chance), story.facts)
