"""Can a fitted model pick the suspect from the first observation alone?"""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from khata.core.env import Env
from khata.core.ladder import Band, Finding

MARGIN = 0.05
CASES_PER_SEED = 10
"""Resets are cheap, and on the ladder's seeds alone chance would often exceed the margin."""

Features = dict[str, float]


class _Example(NamedTuple):
    alerts: list[Features]
    is_suspect: list[bool]


def check_classifier(env: Env[Any], seeds: Sequence[int]) -> Finding:
    # Slow to import, and only this check needs it.
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    cases = range(max(len(seeds), 200) * CASES_PER_SEED)
    train, dev = _examples(env, cases, "train"), _examples(env, cases, "dev")
    vectorizer = DictVectorizer(sparse=False, dtype=np.float32)
    known = vectorizer.fit_transform([alert for case in train for alert in case.alerts])
    unknown = vectorizer.transform([alert for case in dev for alert in case.alerts])
    labels = [label for case in train for label in case.is_suspect]
    starts = np.cumsum([len(case.alerts) for case in dev])[:-1]

    hit_rates = []
    for model in (
        LogisticRegression(max_iter=1000),
        ExtraTreesClassifier(30, min_samples_leaf=20, random_state=0),
    ):
        odds = np.split(model.fit(known, labels).predict_proba(unknown)[:, 1], starts)
        hits = (case.is_suspect[own.argmax()] for case, own in zip(dev, odds, strict=True))
        hit_rates.append(fmean(hits))
    chance = fmean(fmean(case.is_suspect) for case in dev)
    detail = f"picks the suspect in {max(hit_rates):.3f}, a random alert in {chance:.3f}"
    return Finding.measured("classifier's lead", max(hit_rates) - chance, Band(high=MARGIN), detail)


def _examples(env: Env[Any], seeds: Iterable[int], split: str) -> list[_Example]:
    examples = []
    for seed in seeds:
        opening = env.reset(seed, split).to_dict()
        alerts, answer = opening["initial_alerts"], env.episode.case.answer
        # A user's labels may name no suspect, or one that is never alerted in a small pack.
        wanted = answer.members if env.pack else {answer.suspect}
        features = [_features(opening, place) for place in range(len(alerts))]
        examples.append(_Example(features, [alert["account_id"] in wanted for alert in alerts]))
    return examples


def _features(opening: dict[str, Any], place: int) -> Features:
    """All that differs between alerts or between cases, as seen from one alert."""
    alerts, scope = opening["initial_alerts"], opening["accounts_in_scope"]
    alert = alerts[place]
    features = {
        f"place {place}": 1.0,
        "place in scope": scope.index(alert["account_id"]) / len(scope),
        "description length": len(alert["description"]) / 50,
    }
    for name, value in alert.items():
        values = [other[name] for other in alerts]
        features[f"{name} rank"] = sorted(values).index(value) / len(values)
        features[f"{name} repeats"] = values.count(value) / len(values)
        for word in re.findall(r"[^\W\d]+", value):
            features[f"{name} has {word}"] = 1.0
        for at, digit in enumerate(re.findall(r"\d", value)):
            features[f"{name} digit {at} is {digit}"] = 1.0
    # The text above the alerts holds the case id, the ledger's size and its dates.
    for at, digit in enumerate(re.findall(r"\d", opening["text"].partition("Alerts:")[0])):
        features[f"heading digit {at}"] = int(digit) / 9
    for at, digit in enumerate(re.findall(r"\d", opening["case_id"])):
        features[f"case digit {at} names the place"] = float(int(digit) % len(alerts) == place)
    return features
