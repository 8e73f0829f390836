"""Investigation's pages: the money seen so far as a graph, and the scheme once the case is over."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from khata.core.agent import Turn
from khata.core.views import Views
from khata.envs.investigation.case import NO_CRIME
from khata.envs.investigation.env import InvestigationEnv
from khata.envs.investigation.views.graph import draw_flows


class InvestigationViews(Views):
    folder = __name__

    def __init__(self, env: InvestigationEnv) -> None:
        super().__init__(env)
        self.case_types = [*env.rules.schemes, *[NO_CRIME] * bool(env.rules.no_crime_share)]

    def seen(self, turns: Sequence[Turn], state: Mapping[str, Any]) -> dict[str, Any]:
        wires = [turn.obs.to_dict() for turn in turns]
        steps = list(zip(state["actions"], wires[1:], strict=False))

        def results(kind: str) -> dict[int, tuple[str, Any]]:
            return {
                number: (action["account_id"], wire["action_result"])
                for number, (action, wire) in enumerate(steps, 1)
                if action["action_type"] == kind
            }

        statements, profiles = results("query_transactions"), results("lookup_account")
        alerted = [alert["account_id"] for alert in wires[0]["initial_alerts"]]
        marks = {
            "alerted": alerted,
            "read": [account for account, _ in statements.values()],
            "flagged": state["flagged_accounts"],
        }
        rows = [row for _, found in statements.values() for row in found]
        devices = {account: profile["device_id"] for account, profile in profiles.values()}
        return {
            "now": wires[-1],
            "opening": turns[0].obs.text.partition("\nAlerts:")[0].partition("\n")[2],
            "graph": draw_flows(rows, marks, devices),
            "steps": [
                (number, wire, statements.get(number), profiles.get(number))
                for number, (_, wire) in enumerate(steps, 1)
            ],
        }

    def review(self, env: InvestigationEnv, turns: Sequence[Turn]) -> Markup:
        truth, episode = env.truth(), env.episode
        answer, report = episode.case.answer, episode.report
        marks = {
            "member": sorted(answer.members),
            "suspect": [answer.suspect] if answer.suspect else [],
            "alerted": [alert.account_id for alert in episode.case.alerts],
        }
        rows = truth["transactions"]
        devices = {user: device for device, users in truth["devices"].items() for user in users}
        return self.draw(
            "review.html",
            truth=truth,
            report=report,
            grade=episode.grade,
            members=answer.members,
            graph=rows and draw_flows(rows, marks, devices, keep_unlinked=False),
        )
