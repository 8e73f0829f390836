import pytest
from support.command import succeeds
from support.pages import MARKUP, PHONE, chromium, fits, tab

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def test_the_report_opens_by_keyboard_and_a_reply_stays_text(browser, model_run):
    address = (model_run / "report.html").as_uri()
    # Without the page's own policy, so that it is the escaping that is tested.
    with tab(browser, address, bypass_csp=True) as page:
        page.goto(address)
        assert page.inner_text("h1") == "<i>model</i> $x$"
        assert page.locator(".lines path").first.bounding_box()["width"] > 10
        for task in page.locator(".task").all():
            episode = task.locator(".played").first
            episode.locator("summary").first.press("Enter")
            for conversation in episode.locator(".transcript summary").all()[:2]:
                conversation.press("Enter")
            assert MARKUP in episode.locator(".transcript").inner_text()
            truth, transcript = (
                one.bounding_box() for one in episode.locator(".episode > div").all()
            )
            assert truth["y"] == transcript["y"]
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 0]


def test_the_report_fits_a_phone_with_everything_open_and_follows_its_theme(browser, model_run):
    address = (model_run / "report.html").as_uri()
    with tab(browser, address, **PHONE) as page:
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert fits(page)
        paper = "getComputedStyle(document.body).backgroundColor"
        dark = page.evaluate(paper)
        page.emulate_media(color_scheme="light")
        assert page.evaluate(paper) != dark


def test_the_comparison_draws_the_better_agent_further_right(browser, model_run, tmp_path):
    succeeds(
        "compare", model_run, model_run / "baselines", "--agent-b", "reference", "--out", tmp_path
    )
    address = (tmp_path / "comparison.html").as_uri()
    with tab(browser, address, bypass_csp=True, **PHONE) as page:
        page.goto(address)
        assert "A: <i>model</i> $x$" in page.inner_text("header .legend")
        a, b = (page.locator(f".dot.{side}").first.bounding_box()["x"] for side in ("s0", "s1"))
        assert a < b
        assert fits(page)
