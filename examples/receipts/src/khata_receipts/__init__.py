"""Match a bank receipt to its invoices. Every command imports this file, so it holds no rules."""

from khata.core.task import Suite, Task

SUITE = Suite(
    name="receipts",
    summary="Match a customer's payment, net of tax deducted at source, to its open invoices",
    env_class="khata_receipts.env:ReceiptsEnv",
    tasks=(Task("receipts/match", 1, "Find the two or three invoices that one receipt pays"),),
    default_task="match",
)
