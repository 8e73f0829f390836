"""A person makes the reference's moves through the page's own controls, and gets its score."""

import pytest
from support.command import succeeds
from support.pages import MARKUP, PHONE, chromium, fits, tab
from support.servers import serving

import khata
from khata.core.agent import play
from khata.core.views import number

pytestmark = pytest.mark.slow
SEED = 3


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    succeeds("eval", "credit/task1", "--agent", "oracle", "--episodes", 1, "--out", run)
    with serving(runs=run) as server:
        yield server


def start(page, site, task):
    page.goto(site.url)
    page.get_by_label("Seed").fill(str(SEED))
    page.locator(f'[value="{task}"]').press("Enter")
    page.wait_for_url("**/web/play/*/*")


def settled(page):
    page.wait_for_selector("main:not([aria-busy])")
    assert fits(page)


def press(page, name):
    page.get_by_role("button", name=name).press("Enter")
    settled(page)


def fill(page, arguments):
    for name, value in arguments.items():
        field = page.locator(f"[name={name}]")
        if name == "case_type":
            field.select_option(value)
        else:
            field.fill(", ".join(value) if isinstance(value, list) else str(value))


def moves(task, agent="reference"):
    env = khata.make(task)
    turns = list(play(env, env.ladder().rung(agent).agent(env), SEED, "train"))
    return [action for action, _ in turns[1:]], f"You scored {number(turns[-1].obs.score)}"


def test_credit_is_played_to_the_end_with_single_keys(browser, site):
    actions, ending = moves("credit/task3", "oracle")
    with tab(browser, site.url) as page:
        start(page, site, "credit/task3")
        page.keyboard.press("2")
        settled(page)
        assert "GST turnover" in page.inner_text(".record")
        page.get_by_label("Reasons").press_sequentially("a car")  # typing is no shortcut
        assert "Application 1 of 50" in page.text_content("main")
        page.get_by_label("Reasons").clear()
        page.get_by_label("Reasons").blur()
        for made, action in enumerate(actions):
            assert page.locator(".timeline rect:not(.shock)").count() == made + 1
            page.keyboard.press("acr"[action["decision"]])
            settled(page)
        assert page.inner_text("h1") == ending
        assert page.locator("#yours .matrix").is_visible()
        assert page.locator("#reference .timeline").is_visible()


def test_investigation_is_played_to_the_end_on_a_phone(browser, site):
    actions, ending = moves("investigation/task_hard")
    buttons = {"query_transactions": "Transactions", "lookup_account": "Look up"}
    blank = dict.fromkeys(("date_from", "date_to", "min_amount", "max_amount"), "")
    with tab(browser, site.url, **PHONE) as page:
        start(page, site, "investigation/task_hard")
        box = page.locator(".account").first
        box.press("Enter")
        assert page.input_value("#account") == box.get_attribute("data-value")
        fill(page, {"associates": "kept while other forms are sent"})
        for action in actions[:-1]:
            fill(page, blank | action["arguments"])
            press(page, buttons[action["tool_name"]])
        assert page.locator(".flows .arrow").count() > 5
        assert page.input_value("[name=associates]") == "kept while other forms are sent"
        record = page.locator("[data-append]:visible").first
        record.click()
        assert page.input_value("#evidence_summary") == record.inner_text()
        fill(page, actions[-1]["arguments"])
        press(page, "File the report")
        assert page.inner_text("h1") == ending != "You scored 0.000"
        assert page.locator("#yours .suspect").is_visible()


def test_dispute_is_played_to_the_end_and_a_letter_stays_text(browser, site):
    (label, facts, *_, letter), ending = moves("dispute/chain")
    with tab(browser, site.url, bypass_csp=True) as page:
        start(page, site, "dispute/chain")
        press(page, label["arguments"]["label"].replace("_", " "))
        fill(page, facts["arguments"])
        press(page, "Submit the facts")
        fill(page, {"letter": MARKUP, "last_day_to_pay": "2025-01-01"})
        press(page, "Work it out")
        assert "Interest" in page.inner_text(".tiles")
        press(page, "Send this draft")
        page.reload()
        assert page.input_value("[name=letter]") == MARKUP
        assert "Feedback on draft 1" in page.inner_text(".notice")
        fill(page, {"letter": "x" * 30_000})
        press(page, "Send this draft")
        assert "25,000 characters" in page.inner_text("#refused")
        assert len(page.input_value("[name=letter]")) == 30_000
        fill(page, letter["arguments"])
        press(page, "Send this draft")
        if page.get_by_role("button", name="Stop and see").count():
            press(page, "Stop and see")
        assert page.inner_text("h1") == ending
        assert MARKUP in page.inner_text("#yours .transcript")
        assert page.evaluate("window.ran") is None


def test_a_task_is_played_with_scripts_off_behind_a_token(browser):
    login = {"username": "", "password": "secret"}
    with (
        serving(environment="dispute", token="secret") as site,
        tab(browser, site.url, java_script_enabled=False, http_credentials=login) as page,
    ):
        start(page, site, "dispute/classify_dispute")
        page.get_by_role("button", name="Payment denial").click()
        page.wait_for_selector("#reference")
        assert page.inner_text("h1").startswith("You scored")


def test_a_stored_episode_is_stepped_through(browser, site):
    with tab(browser, site.url, **PHONE) as page:
        page.goto(f"{site.url}/web/runs")
        for link in "main h2 a", "text=Open the", "text=Seed 0":
            page.click(link)
            page.wait_for_load_state()
            assert fits(page)
        for key in "kkkj":
            page.keyboard.press(key)
            settled(page)
        page.reload()
        assert page.text_content(".desk .eyebrow") == "Application 3 of 50"
