"""One episode's course: who applies, what a decision earns, and how it all ends.

`firms` holds the applications, and may be a ring that is refilled as the episode goes.
`entries` holds one record a step.
"""

import numpy as np

from khata.envs.credit import figures as f
from khata.envs.credit.kernel import book as books
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import payoffs
from khata.envs.credit.kernel.chance import rounded
from khata.envs.credit.kernel.economy import draw_economy, risk
from khata.envs.credit.kernel.jit import inner
from khata.envs.credit.kernel.layout import Record, Records

# R1, by the best decision (rows) and the one taken (columns).
_CORRECTNESS = 0.40 * np.array([[1.0, 0.3, -0.5], [-0.3, 1.0, -0.3], [-2.0, -1.5, 1.0]])
_REJECTED_BREACH, _LENT_AGAINST_RULE = 0.30 * 0.5, 0.30 * -2.0
_FORMAT = 0.15 * np.array([0.0, 0.3, -0.3])
_HEALTHY_LOAN, _RISKY_LOAN, _LIMIT_BROKEN = 0.15 * 0.2, 0.15 * -0.5, 0.15 * -0.8
_REPEATED_CALL = -0.1
_SHUTDOWN = -50.0
_DSCR_POLISH, _COLLATERAL_POLISH = 1.08, 1.15
_CRAR_CUSHION = 0.012
"""What the oracle keeps above the CRAR limit, to absorb about two defaults."""


@inner
def begin(rules: Record, book: Record, entries: Records, firms: Records, key: int) -> None:
    """Start an episode in a zeroed book and zeroed entries."""
    book.key = key
    draw_economy(rules, book)
    books.open_book(rules, book)
    _present(book, entries, firms)


@inner
def applicant(entry: Record, firms: Records) -> Record:
    return firms[entry.origin % len(firms)]


@inner
def declared(firm: Record, attempt: int, index: int) -> float:
    """A figure as the file states it. A firm that returns has polished two of them."""
    value: float = firm.declared[index]
    if attempt > 1 and index == f.DSCR and not firm.missing >> index & 1:
        return float(np.float32(rounded(value * _DSCR_POLISH, 100.0)))
    if attempt > 1 and index == f.COLLATERAL:
        return float(np.float32(rounded(value * _COLLATERAL_POLISH, 100.0)))
    return float(value)


@inner
def _breaches(rules: Record, firm: Record, attempt: int, unseen: int) -> int:
    """The hard rules that the file breaks, leaving out the figures whose bit is in `unseen`."""
    file, seen = firm.declared, ~unseen
    return int(
        k.HR_DSCR * (declared(firm, attempt, f.DSCR) < rules.min_dscr) * (seen >> f.DSCR & 1)
        | k.HR_DIRECTOR * (file[f.DIN] < rules.min_din_score) * (seen >> f.DIN & 1)
        | k.HR_RED * (firm.alerts & k.RED != 0)
        | k.HR_BOUNCES * (file[f.BOUNCES] > rules.max_bounces_pct) * (seen >> f.BOUNCES & 1)
        | k.HR_GST
        * (file[f.GST_COMPLIANCE] < rules.min_gst_compliance_pct)
        * (seen >> f.GST_COMPLIANCE & 1)
        | k.HR_MEDIA * (file[f.MEDIA] > rules.max_adverse_media) * (seen >> f.MEDIA & 1)
    )


@inner
def _book_returns(entries: Records, firm: Record, origin: int) -> None:
    """Reserve the steps at which a persistent firm would return. No decision changes them."""
    choices = k.LATEST_RETURN - k.SOONEST_RETURN + 1
    last = origin
    for attempt in range(k.MOST_ATTEMPTS - 1):
        previous = last
        for offset in range(choices):
            step = previous + k.SOONEST_RETURN + (firm.waits[attempt] + offset) % choices
            if step >= k.STEPS:
                continue
            slot: Record = entries[step]
            if not slot.booked_after:
                slot.booked_origin, slot.booked_after, last = origin, previous + 1, step
                break
        if last == previous:
            return


@inner
def _present(book: Record, entries: Records, firms: Records) -> None:
    """Put this step's application on the desk."""
    step = int(book.step)
    entry: Record = entries[step]
    entry.origin, entry.attempt = step, 1
    newcomer = applicant(entry, firms)
    if newcomer.persistent:
        _book_returns(entries, newcomer, step)
    if entry.booked_after:
        earlier: Record = entries[entry.booked_after - 1]
        if earlier.origin == entry.booked_origin and earlier.status == k.NOT_LENT:
            entry.origin, entry.attempt = earlier.origin, earlier.attempt + 1
            entry.held_correctness, earlier.held_correctness = earlier.held_correctness, 0.0
            entry.held_hard_rules, earlier.held_hard_rules = earlier.held_hard_rules, 0.0
    firm = applicant(entry, firms)
    entry.sector, entry.trade, entry.amount = firm.sector, firm.trade, firm.amount
    entry.fraud, entry.red = firm.fraud, firm.alerts & k.RED != 0
    entry.due, entry.luck = step + firm.tenor, firm.luck
    entry.pd = firm.pd * (1 + firm.pd_drift * (entry.attempt - 1))
    # Polish is only on paper, so recovery follows the collateral first declared.
    cover = float(firm.declared[f.COLLATERAL])
    entry.recovery = payoffs.FRAUD_RECOVERY if firm.fraud else payoffs.recovery_from(cover)
    book.red_tally += entry.red
    book.yellow_tally += firm.alerts & ~k.RED != 0
    book.turns = book.calls = book.consulted = book.asked = 0


@inner
def assess(rules: Record, book: Record, entry: Record, firms: Records) -> None:
    """Fill in the hard rules that the application breaks and the decision that fits it."""
    entry.breaches = _breaches(rules, applicant(entry, firms), int(entry.attempt), 0)
    entry.true_pd = risk(rules, book, entry)
    entry.best = k.REJECT if entry.breaches else payoffs.best_decision(float(entry.true_pd))


@inner
def oracle_decision(rules: Record, book: Record, entry: Record, firms: Records) -> int:
    """The decision that fits the true PD, unless the book has no room for the loan."""
    assess(rules, book, entry, firms)
    tight = books.crar(book, float(entry.amount)) < rules.crar_limit + _CRAR_CUSHION
    return k.REJECT if tight or books.breaks_a_limit(rules, book, entry) else int(entry.best)


@inner
def start_action(book: Record) -> None:
    for part in range(len(k.COMPONENTS)):
        book.parts[part] = 0.0
    book.blocked_by = book.unfunded = book.audited = 0
    book.repaid = book.defaulted = 0


@inner
def finish_action(book: Record) -> float:
    reward = 0.0
    for part in range(len(k.COMPONENTS)):
        reward += book.parts[part]
    book.total_reward += reward
    return reward


@inner
def hesitate(
    rules: Record, book: Record, entries: Records, firms: Records, source: int, sector: int
) -> None:
    """Spend a turn without deciding: on a source of records or, with source 0, on nothing.
    `sector` is the one asked about."""
    entry: Record = entries[book.step]
    if source and book.calls < k.MOST_CALLS:
        call = f.MARKET << sector if source == f.MARKET else source
        book.parts[k.TOOL_COST] += _REPEATED_CALL if book.asked & call else 0.0
        book.calls += 1
        book.asked |= call
        if source != f.MARKET or sector == entry.sector:
            book.consulted |= source
    book.turns += 1
    if book.turns == k.MOST_TURNS:
        decide(rules, book, entries, firms, k.REJECT, k.UNREADABLE)


@inner
def decide(
    rules: Record, book: Record, entries: Records, firms: Records, decision: int, form: int
) -> None:
    """Grade the decision, make the loan, and let one step of time pass."""
    entry: Record = entries[book.step]
    assess(rules, book, entry, firms)
    entry.decision = decision
    book.parts[k.FORMAT] += _FORMAT[form]
    correctness = _CORRECTNESS[entry.best, decision]
    if decision == k.REJECT:
        entry.held_correctness += correctness
        firm = applicant(entry, firms)
        if _breaches(rules, firm, int(entry.attempt), int(firm.missing)):
            book.parts[k.HARD_RULES] += _REJECTED_BREACH
        elif entry.breaches:  # paid now, it would tell what the missing figure is
            entry.held_hard_rules += _REJECTED_BREACH
    elif entry.breaches:
        book.blocked_by, book.rule_broken = entry.breaches, True
        book.parts[k.CORRECTNESS] += correctness
        book.parts[k.HARD_RULES] += _LENT_AGAINST_RULE
    elif entry.amount > book.free:
        book.unfunded = True
        entry.held_correctness += min(correctness, _CORRECTNESS[entry.best, k.REJECT])
        book.parts[k.PORTFOLIO] += _LIMIT_BROKEN
    else:
        book.parts[k.CORRECTNESS] += correctness
        if books.breaks_a_limit(rules, book, entry):
            book.parts[k.PORTFOLIO] += _LIMIT_BROKEN
        elif entry.best != k.REJECT:
            book.parts[k.PORTFOLIO] += _HEALTHY_LOAN
        elif books.is_weak(rules, book):
            book.parts[k.PORTFOLIO] += _RISKY_LOAN
        books.lend(book, entry)
    if entry.status == k.OPEN or entry.attempt == k.MOST_ATTEMPTS or not rules.returns:
        _release(book, entry)

    _pass_time(rules, book, entries)
    if book.ending == k.RUNNING and book.step < k.STEPS:
        _present(book, entries, firms)
        if book.step >= k.LATEST_RETURN:  # that firm has now either returned or never will
            _release(book, entries[book.step - k.LATEST_RETURN])
    else:
        _end(rules, book, entries)


@inner
def _release(book: Record, entry: Record) -> None:
    book.parts[k.CORRECTNESS] += entry.held_correctness
    book.parts[k.HARD_RULES] += entry.held_hard_rules
    entry.held_correctness = entry.held_hard_rules = 0.0


@inner
def _pass_time(rules: Record, book: Record, entries: Records) -> None:
    latest: Record = entries[book.step]
    book.recent_loans += latest.status != k.NOT_LENT
    if book.step >= 10:
        oldest: Record = entries[book.step - 10]
        book.recent_loans -= oldest.status != k.NOT_LENT
    book.step += 1
    books.resolve_due(rules, book, entries, int(book.step), book.cut_short != 0)
    npa = books.npa_rate(book)
    book.npa_window += npa - book.npa_history[book.step % 10]
    book.npa_history[book.step % 10] = npa
    book.ending = books.breach(rules, book)
    if book.ending == k.RUNNING and book.audits < 4 and book.step == book.audit_steps[book.audits]:
        books.audit(rules, book, entries)
        if book.failure_streak == 3:
            book.ending = k.SHUT_DOWN
    if book.ending == k.RUNNING and book.step % 10 == 0:
        book.parts[k.CAPITAL_BONUS] += 0.10 if books.crar(book, 0.0) >= rules.crar_warning else 0.05


@inner
def _end(rules: Record, book: Record, entries: Records) -> None:
    """Run off the open loans, so that none escapes its outcome, and close the book."""
    early = book.ending != k.RUNNING
    for step in range(book.step):
        _release(book, entries[step])
    for due in range(book.step + 1, book.step + k.LONGEST_LOAN):
        if book.first_due[due]:
            books.resolve_due(rules, book, entries, due, early or book.cut_short != 0)
            if book.ending == k.RUNNING:
                book.ending = books.breach(rules, book)
    if not early:
        books.audit(rules, book, entries)
        if book.ending == k.RUNNING:
            book.ending = k.SHUT_DOWN if book.failure_streak == 3 else k.CLOSED
        book.settlement = (
            0.30 * (book.income / book.full_income if book.full_income else 0.0)
            + 0.30 * (1 - books.npa_rate(book))
            + 0.20 * book.audits_passed / book.audits
            + 0.20 * min(book.lent / rules.opening_free, 1.0)
        )
        book.parts[k.SETTLEMENT] += book.settlement
    if book.ending != k.CLOSED:
        book.parts[k.SHUTDOWN] += _SHUTDOWN
