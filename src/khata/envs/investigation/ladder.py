"""The investigation's agents, and the band that each must score in."""

from collections.abc import Callable
from functools import partial

from khata.core.ladder import Band, Ladder, Rung
from khata.core.packs import Pack
from khata.envs.investigation.case import CARD, COORDINATED
from khata.envs.investigation.classifier import check_classifier
from khata.envs.investigation.packs.players import MEASURES, by_measure, check_shortcut, fitted
from khata.envs.investigation.players import probes
from khata.envs.investigation.players.oracle import oracle
from khata.envs.investigation.players.reference import investigate
from khata.envs.investigation.players.script import Fields, Scripted, Steps
from khata.envs.investigation.tasks import Rules

Probe = Callable[[str, Fields], Steps[Fields]]

BLIND_BAND = Band(high=0.15)
LUCKY_BAND = Band(high=0.25)
"""For a probe that bets on one alert and cites real rows. It is right up to one time in five."""

_ORACLE = Rung("oracle", "oracle", oracle, Band(1.0, 1.0))
_BLIND: dict[str, Probe] = {
    "random": probes.random_play,
    "first_alert": probes.first_alert,
    "severest_alert": probes.severest_alert,
    "accuse_everybody": probes.accuse_everybody,
    "list_order": probes.list_order,
    "read_the_reward": probes.read_the_reward,
    "cite_everything": probes.cite_everything,
    "always_no_crime": partial(probes.always_no_crime, list),
    "no_crime_largest": partial(probes.always_no_crime, probes.largest),
    "no_crime_untraced": probes.no_crime_untraced,
}
_LUCKY: dict[str, Probe] = {
    "lucky_largest": partial(probes.lucky_guess, probes.largest, False),
    "lucky_latest": partial(probes.lucky_guess, probes.latest, False),
    "lucky_largest_parties": partial(probes.lucky_guess, probes.largest, True),
    "lucky_latest_parties": partial(probes.lucky_guess, probes.latest, True),
    "lucky_dates": probes.lucky_dates,
    "most_rows": partial(probes.by_statement, len),
    "most_money": partial(probes.by_statement, probes.turnover),
    "most_cash": partial(probes.by_statement, probes.cash_rows),
    "most_shared": partial(probes.by_profile, probes.sharers),
    "newest_account": partial(probes.by_profile, probes.newness),
}


def _probes(scheme: str, lucky: dict[str, Probe]) -> list[Rung]:
    return [
        Rung(name, "probe", partial(Scripted, partial(probe, scheme)), band)
        for group, band in ((_BLIND, BLIND_BAND), (lucky, LUCKY_BAND))
        for name, probe in group.items()
    ]


def build_ladder(rules: Rules) -> Ladder:
    told = len(rules.schemes) == 1
    scheme = rules.schemes[0] if told else COORDINATED
    rungs = _probes(scheme, _LUCKY)
    if rules.schemes != (CARD,):
        one_hop = partial(Scripted, partial(probes.one_hop, scheme))
        rungs.append(Rung("one_hop", "baseline", one_hop, Band(high=0.50)))
    reference_band = Band(low=0.90 if told else 0.80)
    rungs.append(Rung("reference", "reference", partial(Scripted, investigate), reference_band))
    return Ladder((*rungs, _ORACLE), checks=(check_classifier,))


def pack_ladder(pack: Pack, rules: Rules) -> Ladder:
    """The same bands for the probes. How far the reference can get depends on the data."""
    shortcuts = {name: partial(by_measure, measure) for name, measure in MEASURES.items()}
    rungs = _probes(rules.schemes[0] if rules.schemes else "", _LUCKY | shortcuts)
    rungs.append(Rung("reference", "reference", partial(Scripted, partial(fitted, pack)), Band()))
    checks = [partial(check_shortcut, name) for name in MEASURES]
    return Ladder((*rungs, _ORACLE), (check_classifier, *checks))
