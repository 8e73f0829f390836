"""A small Indian supplier has not been paid: classify, extract, and draft a demand letter."""

from khata.core.task import Suite, Task
from khata.envs.dispute.interest import statutory_interest

__all__ = ["SUITE", "statutory_interest"]

_SPLITS = ("train", "dev", "test", "natural")
_SUMMARIES = {
    "classify_dispute": "Tell a delay, a part payment and a denial apart in an email",
    "extract_facts": "Find the parties, the sum owed and the due date in an email",
    "draft_demand_letter": "Write a demand letter that is right in fact and in law",
    "chain": "All three on one case, each stage built on the agent's own answers",
}
_VERSIONS = {"classify_dispute": 1, "extract_facts": 1, "draft_demand_letter": 2, "chain": 2}

SUITE = Suite(
    name="dispute",
    summary="Recover a small supplier's unpaid invoice under the MSMED Act 2006",
    env_class="khata.envs.dispute.env:DisputeEnv",
    tasks=tuple(
        Task(f"dispute/{name}", _VERSIONS[name], text, _SPLITS) for name, text in _SUMMARIES.items()
    ),
    default_task="classify_dispute",
    check_seeds=300,
    importer="khata.envs.dispute.packs.importer:MailImporter",
)
