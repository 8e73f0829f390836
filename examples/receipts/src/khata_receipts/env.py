"""The rules: what the agent sees, what it may do, and what that earns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

from khata import Observation
from khata.core.env import Env
from khata.core.errors import ActionError
from khata.core.ladder import Ladder
from khata.core.seeds import CaseId
from khata.core.tools import toolbox
from khata_receipts.books import Books, draw
from khata_receipts.ladder import LADDER


@dataclass
class Episode:
    books: Books
    terms_read: bool = False

    def copy(self) -> Self:
        return replace(self)  # the books never change, so forks may share them


class ReceiptsEnv(Env[Episode]):
    max_turns = 4
    instructions = """\
You keep a small firm's books. A customer has paid two or three invoices in one transfer, less tax \
deducted at source (TDS). TDS is a share of the taxable value, not of the GST. Find the invoices.
Reply with one call. You have four turns, and only the exact set scores.
read_terms()
match_receipt(invoice_ids=["INV-001", "INV-002"])"""

    def read_terms(self) -> Observation:
        """Read the customer's terms, which give its rate of TDS."""
        self.episode.terms_read = True
        rate = self.episode.books.tds_percent
        return Observation(f"This customer deducts {rate}% TDS.", fields=lambda: {"tds": rate})

    def match_receipt(self, invoice_ids: list[str]) -> Observation:
        """Set the receipt against these invoices. This ends the episode."""
        books, given = self.episode.books, {name.strip().upper() for name in invoice_ids}
        if not given or given - {bill.id for bill in books.invoices}:
            raise ActionError("Give the ids of open invoices, as they are listed.")
        score = float(given == {bill.id for bill in books.paid})
        return Observation("The receipt is booked.", reward=score, done=True, score=score)

    toolbox = toolbox(read_terms, match_receipt)

    def _begin(self, case: CaseId) -> Observation:
        self.episode = Episode(draw(case.key))
        receipt, invoices = self.episode.books.receipt, self.episode.books.invoices
        rows = [f"{bill.id}: taxable Rs {bill.taxable}, GST Rs {bill.gst}" for bill in invoices]
        return Observation(
            "\n".join([f"NEFT credit of Rs {receipt}. Open invoices, oldest first:", *rows]),
            fields=lambda: {"receipt": receipt, "invoices": [bill._asdict() for bill in invoices]},
        )

    def _settle(self) -> Observation:
        return Observation("The receipt stays unmatched.", done=True, score=0.0)

    def _metrics(self) -> dict[str, float]:
        return {"terms_read": float(self.episode.terms_read)}

    def truth(self) -> dict[str, Any]:
        books = self.episode.books
        return {"paid": sorted(bill.id for bill in books.paid), "tds_percent": books.tds_percent}

    def secrets(self) -> dict[str, Hashable]:
        books = self.episode.books
        return {"invoices paid": len(books.paid), "oldest is paid": books.invoices[0] in books.paid}

    def ladder(self) -> Ladder:
        return LADDER
