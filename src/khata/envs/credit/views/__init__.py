"""Credit's pages: the desk, the timeline of the book, and each decision in hindsight."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from khata.core.agent import Turn
from khata.core.views import Form, Views
from khata.envs.credit import names
from khata.envs.credit.env import CreditEnv
from khata.envs.credit.views import desk, hindsight


class CreditViews(Views):
    folder = __name__

    def seen(self, turns: Sequence[Turn], state: Mapping[str, Any]) -> dict[str, Any]:
        start = max(index for index, turn in enumerate(turns) if turn.obs.fresh)
        opened = turns[start].obs.to_dict()
        since = [turn.obs.to_dict() for turn in turns[start + 1 :]]
        return {
            "file": opened,
            "groups": desk.figure_groups(opened["application_summary"]["figures"]),
            "records": [wire for wire in since if wire["tool_result_text"]],
            "timeline": desk.timeline(turns, state["decisions"]),
            "sectors": names.SECTORS,
        }

    def action(self, form: Form) -> object:
        if "action" in form and not "".join(form.get("reasoning", ())).strip():
            return {"decision": form["action"][0]}  # the tool would insist on reasons
        return super().action(form)

    def review(self, env: CreditEnv, turns: Sequence[Turn]) -> Markup:
        tally = hindsight.Decisions(most_kept=self.facts["applications"])
        tally.add(env)
        timeline = desk.timeline(turns, env.state()["decisions"])
        return self.draw("review.html", tally=tally, timeline=timeline, truth=env.truth())

    def headings(self, env: CreditEnv) -> Sequence[Markup]:
        return [self.draw("heading.html", one=one) for one in env.truth()["applications"]]

    def overview(self) -> hindsight.Decisions:
        return hindsight.Decisions(most_kept=7)
