"""An observation's wire fields, built from public data only when someone asks."""

import marshal
from typing import Any, NamedTuple

from khata.envs.credit import figures as f
from khata.envs.credit import names
from khata.envs.credit.kernel.layout import COMPONENTS, Scene
from khata.envs.credit.reports import Report

_FIGURE_NAMES = tuple(figure.name for figure in f.FIGURES)


class Shown(NamedTuple):
    """What an observation shows besides the scene."""

    task_id: str
    file_text: str
    own_summary: dict[str, Any]
    parse_type: str | None = None
    tool_name: str | None = None
    report: Report | None = None
    score: float | None = None
    metrics: dict[str, float] | None = None


def fields(scene: Scene, shown: Shown) -> dict[str, Any]:
    numbers, report, sector = scene.numbers, shown.report, names.SECTORS[scene.sector]
    return {
        "application_features": numbers[:25],
        "portfolio_state": numbers[25:35],
        "macro_state": numbers[35:40],
        "alert_state": numbers[40:45],
        "memory_features": numbers[45:],
        "application_summary": {
            "company_id": names.company_id(scene.tag),
            "company_name": names.firm_name(scene.tag),
            "sector": sector,
            "trade": names.TRADES[sector][scene.trade],
            "size": names.size_of(scene.revenue),
            "text_summary": shown.file_text,
            "amount": scene.amount,
            "revenue": scene.revenue,
            "ebitda": scene.ebitda,
            "debt": scene.debt,
            "net_worth": scene.net_worth,
            "figures": {
                name: value if value == value else None  # NaN marks a missing figure
                for name, value in zip(_FIGURE_NAMES, scene.figures, strict=True)
            },
            **shown.own_summary,
        },
        "alerts": [
            {"severity": names.ALERTS[bit][0], "alert_type": names.ALERTS[bit][1]}
            for bit in names.set_bits(scene.alerts)
        ],
        "book": {
            "loans": scene.loans,
            "npa_pct": scene.npa_pct,
            "crar_pct": scene.crar_pct,
            "capital": scene.capital,
            "free_funds": scene.free,
            "sector_pct": scene.sector_pct,
        },
        "events": {
            "blocked_by": names.named(scene.blocked_by, names.HARD_RULES),
            "unfunded": bool(scene.unfunded),
            "repaid": names.set_bits(scene.repaid),
            "defaulted": names.set_bits(scene.defaulted),
        },
        "timestep": scene.step,
        "task_id": shown.task_id,
        "is_repeat_applicant": scene.attempt > 1,
        "attempt_number": scene.attempt,
        "tool_call_count": scene.calls,
        "regulator_warning_level": scene.warning_level,
        "audit_result": _audit(scene) if scene.audited else None,
        # A deep copy, at a tenth of the cost of `copy.deepcopy`.
        "tool_result": report and marshal.loads(marshal.dumps(report.data)),
        "tool_result_text": report and report.text,
        "last_parse_type": shown.parse_type,
        "last_tool_name": shown.tool_name,
        "reward_components": dict(zip(COMPONENTS, scene.parts, strict=True)),
        "episode_score": None if shown.score is None else min(max(shown.score, 0.0), 1.0),
        "score_breakdown": shown.metrics and dict(shown.metrics),
    }


def _audit(scene: Scene) -> dict[str, Any]:
    return {
        "passed": not scene.audit_violations,
        "warnings": names.named(scene.audit_warnings, names.AUDIT_ITEMS),
        "violations": names.named(scene.audit_violations, names.AUDIT_ITEMS),
    }
