"""Financial-crime cases: trace money through a ledger and file one report."""

from khata.core.task import Suite, Task

SUITE = Suite(
    name="investigation",
    summary="Trace money through a bank ledger and file one report with checked evidence",
    env_class="khata.envs.investigation.env:InvestigationEnv",
    tasks=(
        Task("investigation/task_easy", 1, "Find the account behind a card scheme"),
        Task("investigation/task_medium", 1, "Follow a layering chain back to its origin"),
        Task("investigation/task_hard", 1, "Uncover a ring of accounts and its operator"),
        Task("investigation/task_expert", 1, "Name any of eight schemes, or clear the alerts"),
    ),
    default_task="task_easy",
    importer="khata.envs.investigation.packs.importer:LedgerImporter",
)
