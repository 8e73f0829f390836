"""The parsers of what a model sends. `Env.step` must never raise, whatever it is given."""

import json
from typing import Any

import khata
from fuzz.target import Target, barred
from khata.core.env import Env
from khata.core.replies import MAX_REPLY_CHARS
from khata.envs.dispute.ladder.samples import samples
from khata.envs.dispute.letter.grader import MAX_LETTER_CHARS
from khata.envs.dispute.values import MAX_VALUE_CHARS
from khata.envs.investigation.arguments import MAX_SUMMARY_CHARS

_VALUE_WORDS = barred(
    "Rs. |₹|lakh |crore |hundred |thousand |point |one |twenty-one |and a half |paise |/-|,000|.00"
    "|99999999999999|\u096f|²|٣|e99|%| days|1st |Nov |2025|0001-01-01|9999-12-31|31/02/|'25|लाख "
)


def _opened(task: str, seed: int = 0, split: str = "train") -> Env[Any]:
    env = khata.make(task)
    env.reset(seed, split)
    return env


def _plays(env: Env[Any], action: object) -> bool:
    """Whatever comes back has to survive a prompt, a stored run and the wire."""
    observation = env.fork().step(action)
    json.dumps(observation.to_dict(), allow_nan=False, ensure_ascii=False).encode()
    assert observation.score is None or -10 <= observation.score <= 10
    return observation.error is None


def replies() -> Target:
    """Thinking, calls and objects in raw text, credit's verdicts and grounding, and labels."""
    envs = [_opened(task) for task in ("credit/task3", "investigation/task_easy", "dispute/chain")]
    account = envs[1].fork().step("?").to_dict()["accounts_in_scope"][0]
    seeds = (
        "<think>APPROVE seems fine, no wait</think>**Decision:** REJECT, since DSCR is 0.95.",
        "submit_decision(action='CONDITIONAL', reasoning=\"Cover is thin (1.1x), CIBIL: 658.\")",
        '<tool_call>{"name": "get_market_intelligence", "arguments": {"sector": "Pharma"}}',
        '{"tool_calls": [{"function": {"name": "get_financial_report", "arguments": "{}"}}]}',
        '```json\n{"decision": 2, "reasoning": "current ratio of 1.1"}\n```',
        f'query_transactions("{account}", "2025-01-01", null, min_amount=5000, page=1)',
        f"{{'action_type': 'FLAG_ACCOUNT', 'account_id': '{account}', 'reason': '''why'''}}",
        'submit_report("A1", ["A2", -3.5], case_type=fan_in)\nLabel: partial payment',
    )
    words = barred(
        '<think>|</think>|[THINK]|<answer>|{"|{"a":|{"a":1}|"""|\\"|\\ud800|\\U00110000|\\x00|1e999'
        '|NaN|null|0xfffffff|**|submit_decision(|submit_decision()|lookup_account("|"llm_output":'
        '|"arguments":|Decision: |REJECT. |not APPROVE\n|dscr of 1.5 |7.25 |delayed_payment '
        "|label: "
    )
    frames = ("…", 'submit_decision("REJECT", "…")', '{"decision": 2, "a": […1]}')

    def accepts(text: str) -> bool:
        return sum(_plays(env, text) for env in envs) > 0

    return Target(accepts, seeds, words, dict.fromkeys(frames, MAX_REPLY_CHARS))


def amounts() -> Target:
    """Amounts, days, dates and firms' names, one a line, as facts and as an interest call."""
    extract, draft = _opened("dispute/chain"), _opened("dispute/draft_demand_letter")
    extract.step("delayed_payment")

    def accepts(text: str) -> bool:
        amount, first, last, name = (text.split("\n", 3) * 4)[:4]
        facts = {"claimant": name, "opponent": text, "amount": amount, "due_date": first}
        read = _plays(extract, facts | {"days_overdue": name})
        return (
            _plays(draft, {"principal": amount, "last_day_to_pay": first, "as_of": last}) and read
        )

    seeds = (
        "Rs. 1,04,50,000.00/-\n05/11/2025\n2026-02-28T00:00:00Z\nM/s. Kaveri Castings (P) Ltd",
        "Rupees two lakh forty thousand and fifty paise only\n5th Nov 2025\nMay 2, 2026\n78 days",
        "₹1.275 crore\nWed, the first day of March 2023\n1.4.23\noverdue by twenty-one days",
        "one point two five lakh INR\n2016-01-01\n9-Sept-'26\nRao & Co. LLP",
    )
    words = (*_VALUE_WORDS, "Pvt. Ltd ", "and company ", "M/s ", " 12", "only ")
    return Target(accepts, seeds, words, {"…": MAX_REPLY_CHARS, "…x": MAX_VALUE_CHARS})


def evidence() -> Target:
    """A report's citations and accused, and a query's filter."""
    env = _opened("investigation/task_hard")
    truth = env.truth()
    suspect = truth["primary_suspect"]
    shown = env.step(f"query_transactions({suspect})").text
    shown += env.step(f"lookup_account({suspect})").text

    def accepts(text: str) -> bool:
        first, second, third, fourth = (text.split("\n", 3) * 4)[:4]
        bounds = {"date_from": first, "date_to": second, "min_amount": third, "page": fourth}
        queried = _plays(env, {"action_type": "query_transactions", "account_id": suspect} | bounds)
        report = {"primary_suspect": first[:200], "associates": second, "case_type": third[:200]}
        report |= {"action_type": "submit_report", "evidence_summary": text}
        return _plays(env, report) or queried

    seeds = (
        f"{suspect}\n{', '.join(truth['associates'])}\n{truth['case_type']}\n{shown}",
        "none\n['a1'; N/A]\nNo crime\ntxn_1234\\nDEV#4411, 192.0.2.0/24 and Ｔ１２３４",  # noqa: RUF001
        "2025-01-01\n2026-12-31\n5000.5\n1",
    )
    words = ("T", "TXN-", "T1234 ", "DEV_", "192.0.2.1", "/24", f"{suspect},", "inf", "1e999", "-W")
    frames = ("…", f"{suspect}\n…\n\n")
    return Target(accepts, seeds, words, dict.fromkeys(frames, MAX_SUMMARY_CHARS))


def letters() -> Target:
    """The letter's grader, on the sample's own case wherever the text still names its buyer."""
    envs = [_opened("dispute/draft_demand_letter", sample.seed, "natural") for sample in samples()]
    by_buyer = {env.truth()["opponent"].split()[0]: env for env in reversed(envs)}

    def accepts(text: str) -> bool:
        env = next((env for buyer, env in by_buyer.items() if buyer in text), envs[0])
        return _plays(env, {"letter": text})

    truth = envs[0].truth()
    phrases = barred(
        "section |s. 15-|15, |not |not pay |we |you |that |interest |Rs 5,00,000 |Rs 12,345 "
        "|45 days |16.5% |3 times |16 August |please pay |owe nothing |council |principal "
        "|bank rate |simple |MSMED Act |police |Dear Sir, |To:\n|1. |the\n|Ltd. |a1/|Udyam-"
    )
    names = (f"{truth[name]} " for name in ("claimant", "opponent", "invoice_no"))
    words = (*_VALUE_WORDS, *phrases, *names)
    seeds = [sample.text for sample in samples()]
    frames = ("…", "We do not say that you owe interest under section 16,…", f"{seeds[0][:900]} …")
    # A long sentence is cut at its spaces, so one with none is the worst case.
    words += tuple(phrase.replace(" ", ",") for phrase in phrases)
    return Target(accepts, seeds, words, dict.fromkeys(frames, MAX_LETTER_CHARS))
