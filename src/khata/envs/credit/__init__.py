"""Lending to small firms: 50 applications, a book to protect, and outcomes that come late."""

from khata.core.task import Suite, Task

SUITE = Suite(
    name="credit",
    summary="Decide 50 loan applications as a lender's credit officer.",
    env_class="khata.envs.credit.env:CreditEnv",
    tasks=(
        Task("credit/task1", 1, "Honest files: sound firms and visibly weak ones"),
        Task("credit/task2", 1, "Forensic alerts, and fraud that only the records reveal"),
        Task("credit/task3", 1, "A macro shock, missing fields and borrowers who return"),
        Task("credit/task4", 1, "Hard-rule breaches near their thresholds; every kind of fraud"),
        Task("credit/task5", 1, "All that, with tight capital and defaults that spread"),
    ),
    default_task="task3",
    importer="khata.envs.credit.packs.importer:LoanImporter",
)
