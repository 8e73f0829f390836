"""The lender's balance sheet: lending, repayment, default and the regulator's audit."""

from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import payoffs
from khata.envs.credit.kernel.chance import between, pick, subkey
from khata.envs.credit.kernel.economy import risk
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record, Records

LIFETIME_INTEREST = 0.14
"""Net income on a repaid loan, as a share of its principal."""
_LARGEST_OLD_LOAN = 4.5
_BOOK_STREAM = 1002


@inner
def open_book(rules: Record, book: Record) -> None:
    key = subkey(book.key, _BOOK_STREAM)
    book.loans = book.opening_loans = between(key, 0, 285.0, 300.0)
    book.npa = book.loans * between(key, 1, 0.012, 0.016)
    book.provisions = 0.7 * book.npa
    book.capital = rules.opening_crar * (book.loans - book.provisions)
    book.free = rules.opening_free
    favourite, favourite_share = pick(key, 2, k.SECTOR_COUNT), between(key, 3, 0.18, 0.24)
    others = 0.0
    for sector in range(k.SECTOR_COUNT):
        book.exposure[sector] = 0.0 if sector == favourite else between(key, 4 + sector, 1.0, 1.5)
        others += book.exposure[sector]
    for sector in range(k.SECTOR_COUNT):
        book.exposure[sector] *= book.loans * (1 - favourite_share) / others
    book.exposure[favourite] = book.loans * favourite_share
    for index in range(4):
        book.audit_steps[index] = 10 * (index + 1) - 1 + pick(key, 20 + index, 3)
    for index in range(10):
        book.npa_history[index] = npa_rate(book)
    book.npa_window = 10 * npa_rate(book)


@inner
def npa_rate(book: Record) -> float:
    return float(book.npa / book.loans)


@inner
def crar(book: Record, more_loans: float) -> float:
    return float(book.capital / (book.loans + more_loans - book.provisions))


@inner
def largest_sector(book: Record) -> float:
    largest = 0.0
    for sector in range(k.SECTOR_COUNT):
        largest = max(largest, book.exposure[sector])
    return float(largest / book.loans)


@inner
def is_weak(rules: Record, book: Record) -> bool:
    return bool(npa_rate(book) >= rules.npa_warning or crar(book, 0.0) < rules.crar_warning)


@inner
def breaks_a_limit(rules: Record, book: Record, loan: Record) -> bool:
    """Whether making this loan would overdraw the funds or pass an audit limit."""
    return bool(
        loan.amount > book.free
        or loan.amount >= rules.borrower_limit * book.capital
        or book.exposure[loan.sector] + loan.amount
        >= rules.sector_limit * (book.loans + loan.amount)
        or crar(book, float(loan.amount)) < rules.crar_limit
    )


@inner
def breach(rules: Record, book: Record) -> int:
    """The ending that the book's state forces, or RUNNING."""
    if npa_rate(book) >= rules.npa_limit:
        return k.NPA_BREACH
    return k.CRAR_BREACH if crar(book, 0.0) < rules.crar_limit else k.RUNNING


@inner
def _earnings(loan: Record) -> float:
    return payoffs.CONDITIONAL_EARNINGS if loan.decision == k.CONDITIONAL else 1.0


@inner
def lend(book: Record, loan: Record) -> None:
    loan.status = k.OPEN
    loan.next_due, book.first_due[loan.due] = book.first_due[loan.due], book.step + 1
    book.free -= loan.amount
    book.loans += loan.amount
    book.exposure[loan.sector] += loan.amount
    book.lent += loan.amount
    book.full_income += loan.amount * LIFETIME_INTEREST * _earnings(loan)
    book.loans_made += 1


@inner
def resolve_due(rules: Record, book: Record, entries: Records, due: int, forfeit: bool) -> None:
    """Settle the loans that fall due at one step. With `forfeit`, repayments earn nothing."""
    step = book.first_due[due] - 1  # stored one higher, so that a zeroed book has no loans
    while step >= 0:
        loan: Record = entries[step]
        pd = risk(rules, book, loan)
        size = loan.amount / payoffs.AVERAGE_LOAN
        if loan.luck < (payoffs.risk_on_conditions(pd) if loan.decision == k.CONDITIONAL else pd):
            loss = loan.amount * (1.0 - loan.recovery)
            loan.status = k.DEFAULTED
            book.defaulted |= 1 << step
            book.npa += loan.amount
            book.provisions += loss
            book.capital -= loss
            book.losses += loss
            book.free += loan.amount - loss
            book.sector_defaults[loan.sector] += 1
            book.parts[k.LOAN_OUTCOMES] -= payoffs.DEFAULT_PENALTY * (1.0 - loan.recovery) * size
        else:
            income = 0.0 if forfeit else loan.amount * LIFETIME_INTEREST * _earnings(loan)
            loan.status = k.FORFEITED if forfeit else k.REPAID
            book.loans -= loan.amount
            book.exposure[loan.sector] -= loan.amount
            book.free += loan.amount
            book.capital += income
            book.income += income
            if not forfeit:
                book.repaid |= 1 << step
                book.parts[k.LOAN_OUTCOMES] += payoffs.REPAYMENT_REWARD * _earnings(loan) * size
        step = loan.next_due - 1


@inner
def audit(rules: Record, book: Record, entries: Records) -> None:
    largest_loan = _LARGEST_OLD_LOAN
    for step in range(book.step):
        loan: Record = entries[step]
        if loan.status == k.OPEN:
            largest_loan = max(largest_loan, loan.amount)
    npa, capital_ratio, sector = npa_rate(book), crar(book, 0.0), largest_sector(book)
    violations = (
        k.NPA_ITEM * (npa >= rules.npa_limit)
        | k.CRAR_ITEM * (capital_ratio < rules.crar_limit)
        | k.SECTOR_ITEM * (sector >= rules.sector_limit)
        | k.BORROWER_ITEM * (largest_loan >= rules.borrower_limit * book.capital)
        | k.HARD_RULE_ITEM * book.rule_broken
    )
    warnings = ~violations & (
        k.NPA_ITEM * (npa >= rules.npa_warning)
        | k.CRAR_ITEM * (capital_ratio < rules.crar_warning)
        | k.SECTOR_ITEM * (sector >= rules.sector_warning)
        | k.BORROWER_ITEM * (largest_loan >= rules.borrower_warning * book.capital)
    )
    book.audited, book.audit_warnings, book.audit_violations = True, warnings, violations
    book.failed_items |= violations
    book.rule_broken = False
    book.audits += 1
    book.audits_passed += not violations
    book.failure_streak = book.failure_streak + 1 if violations else 0
    book.parts[k.AUDIT] += 0.0 if violations or warnings else 2.0
    for item, cost in enumerate((8.0, 15.0, 8.0, 5.0, 8.0)):  # in the order of the items' bits
        book.parts[k.AUDIT] -= cost * (violations >> item & 1)
    if book.failure_streak == 2:
        book.fines += 0.1 * book.free
        book.free *= 0.9
