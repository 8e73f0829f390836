import numpy as np
from matplotlib.image import imread
from support.command import stored_summary, succeeds
from support.pages import Page

from khata.core.views import number, words


def test_every_metric_is_drawn_as_a_page_and_as_a_picture(built_in_run, tmp_path):
    assert str(tmp_path) in succeeds("compare", built_in_run, "--out", tmp_path).out
    page = Page((tmp_path / "comparison.html").read_bytes())
    a, b = stored_summary(built_in_run)["results"]
    assert "Verdict: surface is better" in page.text
    assert f"{number(a['score'])} {number(b['score'])}" in page.text
    shared = {"score", *(a["metrics"].keys() & b["metrics"].keys())}
    assert all(f"{words(name)} Task A, B" in page.text for name in shared)
    assert len(page.all("i", "dot")) == 2 * len(shared)

    below_the_legend = imread(tmp_path / "comparison.png")[150:, :, :3] * 255
    for colour in (0x35, 0x52, 0xB4), (0xC8, 0x64, 0x1B):
        assert (np.abs(below_the_legend - colour).max(axis=2) < 1).sum() > 10 * len(shared)


def test_one_seed_gives_no_interval_for_a_difference_and_is_still_drawn(tmp_path):
    agents = "--agent", "reference", "--agent", "oracle", "--no-baselines"
    succeeds("eval", "dispute/classify_dispute", *agents, "--episodes", 1, "--out", tmp_path)
    succeeds("compare", tmp_path)
    page = Page((tmp_path / "comparison.html").read_bytes())
    assert page.all("i", "dot")
    assert "±" not in page.text
