"""The kernel's doors for one episode. `rules`, `book` and `scene` are arrays of one record."""

from khata.envs.credit.kernel import economy
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import rules as play
from khata.envs.credit.kernel.dealing import deal_firm
from khata.envs.credit.kernel.jit import entry
from khata.envs.credit.kernel.layout import Record, Records
from khata.envs.credit.kernel.observe import on_desk, percent, write_scene

BEGIN, DECIDE, CONSULT, WASTE_TURN, SETTLE, PLAY_IDLE, PLAY_ORACLE = range(7)


@entry
def deal(rules: Records, repaid: Records, defaulted: Records, firms: Records, key: int) -> None:
    """Fill `firms` with an episode's applications."""
    for step in range(k.STEPS):
        deal_firm(rules[0], repaid, defaulted, firms, key, step, True)


@entry
def act(
    rules: Records,
    books: Records,
    entries: Records,
    firms: Records,
    scenes: Records,
    move: int,
    first: int,
    second: int,
) -> None:
    """Play one move and write the scene after it.

    BEGIN takes the key; DECIDE the decision and its form; CONSULT the source and the sector.
    SETTLE and the two PLAY moves run to the end of the episode.
    """
    rule: Record = rules[0]
    book: Record = books[0]
    scene: Record = scenes[0]
    play.start_action(book)
    if move == BEGIN:
        play.begin(rule, book, entries, firms, first)
    elif move == DECIDE:
        play.decide(rule, book, entries, firms, first, second)
    elif move in (CONSULT, WASTE_TURN):
        play.hesitate(rule, book, entries, firms, first * (move == CONSULT), second)
    else:
        # A settlement rejects the rest and forfeits repayments, so it never beats playing on.
        book.cut_short = move == SETTLE
        while book.ending == k.RUNNING:
            oracle = play.oracle_decision(rule, book, entries[book.step], firms)
            decision = oracle if move == PLAY_ORACLE else k.REJECT
            play.decide(rule, book, entries, firms, decision, k.BARE)
    scene.reward = play.finish_action(book)
    write_scene(rule, book, entries, firms, scene)


@entry
def foresee(rules: Records, books: Records, entries: Records, firms: Records) -> tuple[int, float]:
    """For the application on the desk: the oracle's decision and the true PD."""
    application = on_desk(books[0], entries)
    decision = play.oracle_decision(rules[0], books[0], application, firms)
    return decision, float(application.true_pd)


@entry
def tally(books: Records, entries: Records) -> tuple[int, int, int, int, int, int, int]:
    """Counts of the decisions so far: right ones; breaches, and those rejected; frauds and RED
    files, and those rejected; plain approvals; conditional ones."""
    right = breaches = breaches_refused = suspects = suspects_refused = plain = conditional = 0
    for step in range(books[0].step):
        decided: Record = entries[step]
        refused, suspect = decided.decision == k.REJECT, decided.fraud != 0 or decided.red != 0
        right += decided.decision == decided.best
        breaches += decided.breaches != 0
        breaches_refused += decided.breaches != 0 and refused
        suspects += suspect
        suspects_refused += suspect and refused
        plain += decided.decision == k.APPROVE
        conditional += decided.decision == k.CONDITIONAL
    return right, breaches, breaches_refused, suspects, suspects_refused, plain, conditional


@entry
def market(books: Records, sector: int) -> tuple[float, float, float, float, float]:
    """A sector's stress, the lender's exposure to it, and the peer NPA of its three trades."""
    book: Record = books[0]
    return (
        economy.sector_stress(book, sector),
        percent(book.exposure[sector] / book.loans),
        economy.peer_npa_pct(book, sector, 0),
        economy.peer_npa_pct(book, sector, 1),
        economy.peer_npa_pct(book, sector, 2),
    )
