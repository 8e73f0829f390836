"""One customer's open invoices, and a receipt that pays some of them. Sums are whole rupees."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_INVOICES = 8
_SIZES = (2, 3)


class Invoice(NamedTuple):
    id: str
    taxable: int
    gst: int


class Books(NamedTuple):
    invoices: tuple[Invoice, ...]
    tds_percent: int
    paid: tuple[Invoice, ...]

    @property
    def receipt(self) -> int:
        return net(self.paid, self.tds_percent)


def net(invoices: Iterable[Invoice], tds_percent: int) -> int:
    """What reaches the bank. Tax is deducted from the taxable value, and never from the GST."""
    return sum(bill.taxable * (100 - tds_percent) // 100 + bill.gst for bill in invoices)


def groups(invoices: Sequence[Invoice]) -> Iterator[tuple[Invoice, ...]]:
    """Each set of invoices that one receipt could pay."""
    for size in _SIZES:
        yield from itertools.combinations(invoices, size)


def draw(key: int) -> Books:
    """The case of `key`. Exactly one group fits its receipt, so the answer follows from it."""
    chance = random.Random(key)
    while True:
        invoices = []
        for number in sorted(chance.sample(range(100, 1000), _INVOICES)):
            hundreds = chance.randrange(50, 900)
            gst = hundreds * chance.choice((5, 18))
            invoices.append(Invoice(f"INV-{number}", hundreds * 100, gst))
        paid = tuple(chance.sample(invoices, chance.choice(_SIZES)))
        books = Books(tuple(invoices), chance.choice((2, 10)), paid)
        if sum(net(group, books.tds_percent) == books.receipt for group in groups(invoices)) == 1:
            return books
