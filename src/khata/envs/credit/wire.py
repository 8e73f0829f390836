"""An observation's wire fields, built from public data only when someone asks."""

import marshal
import math
from typing import Any

from khata.envs.credit import figures as f
from khata.envs.credit import names
from khata.envs.credit.kernel.layout import COMPONENTS, Scene
from khata.envs.credit.reports import Report

_NO_FIGURES = dict.fromkeys(figure.name for figure in f.FIGURES)
_NO_PARTS = dict.fromkeys(COMPONENTS)


def fields(
    task_id: str,
    scene: Scene,
    file_text: str,
    own_summary: dict[str, Any],
    parse_type: str | None,
    tool_name: str | None = None,
    report: Report | None = None,
    score: float | None = None,
    metrics: dict[str, float] | None = None,
) -> dict[str, Any]:
    numbers, sector = scene.numbers, names.SECTORS[scene.sector]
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
            "text_summary": file_text,
            "amount": scene.amount,
            "revenue": scene.revenue,
            "ebitda": scene.ebitda,
            "debt": scene.debt,
            "net_worth": scene.net_worth,
            "figures": _figures(scene.figures),
            **own_summary,
        },
        "alerts": _alerts(scene.alerts) if scene.alerts else [],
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
        "task_id": task_id,
        "is_repeat_applicant": scene.attempt > 1,
        "attempt_number": scene.attempt,
        "tool_call_count": scene.calls,
        "regulator_warning_level": scene.warning_level,
        "audit_result": _audit(scene) if scene.audited else None,
        # A deep copy, at a tenth of the cost of `copy.deepcopy`.
        "tool_result": report and marshal.loads(marshal.dumps(report.data)),
        "tool_result_text": report and report.text,
        "last_parse_type": parse_type,
        "last_tool_name": tool_name,
        "reward_components": _filled(_NO_PARTS, scene.parts),
        "episode_score": None if score is None else min(max(score, 0.0), 1.0),
        "score_breakdown": metrics and dict(metrics),
    }


def _filled(blank: dict[str, Any], values: list[float]) -> dict[str, Any]:
    """A copy has its full size at once, where a new dict would grow three times."""
    filled = blank.copy()
    filled.update(zip(blank, values))  # noqa: B905 - a keyword slows `zip`
    return filled


def _figures(values: list[float]) -> dict[str, float | None]:
    figures = _filled(_NO_FIGURES, values)
    if math.isnan(sum(values)):  # NaN marks a missing figure
        return {name: None if math.isnan(value) else value for name, value in figures.items()}
    return figures


def _alerts(bits: int) -> list[dict[str, str]]:
    raised = (names.ALERTS[bit] for bit in names.set_bits(bits))
    return [{"severity": severity, "alert_type": kind} for severity, kind in raised]


def _audit(scene: Scene) -> dict[str, Any]:
    return {
        "passed": not scene.audit_violations,
        "warnings": names.named(scene.audit_warnings, names.AUDIT_ITEMS),
        "violations": names.named(scene.audit_violations, names.AUDIT_ITEMS),
    }
