"""The report, in a real browser."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pmt.cli import main
from pmt.data.dataset import Dataset
from pmt.data.generated import machine_log
from pmt.report import explorer, plots
from pmt.report.page import Page
from pmt.report.projection import project

LABELS = [
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=alert(1)>",
    "_$\\frac$ {{ 7 }}",
    "厨房\x1b",
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file offline. Afterwards, checks that it raised no error and asked for nothing else."""
    tab, troubles = browser.new_page(offline=True, viewport={"width": 1200, "height": 900}), []
    for event in ("pageerror", "console", "dialog"):
        tab.on(event, lambda trouble: troubles.append(trouble))
    tab.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def open_file(path):
        tab.goto(path.as_uri())
        tab.wait_for_selector("#picked-id:not(:empty)")
        return tab

    yield open_file
    tab.close()
    assert troubles == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    table, truth = machine_log(series=48, length=64, labels_each=3)
    table = table.replace({"label": dict(zip(sorted(set(truth.values())), LABELS, strict=True))})
    table.assign(id="<b>" + table.id).rename(columns={"axial": "<i>&amp;"}).to_csv(folder / "<u>.csv", index=False)
    assert main(["classify", str(folder / "<u>.csv"), "--out", str(folder / "run"), "--max-steps", "2"]) == 0
    return folder / "run" / "report.html"


def test_users_text_stays_text(visit, report):
    tab = visit(report)
    assert tab.title() == "Labels for <u>.csv"
    assert {text.rsplit(" (", 1)[0] for text in tab.locator("#legend button").all_text_contents()} == set(LABELS)
    assert tab.locator("b, i, u").count() == 0 and tab.locator("script").count() == 2
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3


def test_the_page_has_its_sections_and_fits_a_phone(visit, report):
    tab = visit(report)
    titles = ["Map", "Label these next", "Confusion matrix", "Pretraining", "What the model sees", "What was read"]
    assert tab.locator("h2").all_text_contents() == titles
    assert "95% interval" in tab.inner_text(".headline")
    tab.set_viewport_size({"width": 380, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_suggested_row_shows_its_series(visit, report):
    tab = visit(report)
    before, row = tab.evaluate("trace.toDataURL()"), tab.locator("tr[data-point]").nth(2)
    row.click()
    assert tab.inner_text("#picked-id") == row.locator("td").first.inner_text()
    assert "model-labelled" in tab.inner_text("#picked-label") and tab.evaluate("trace.toDataURL()") != before


def test_a_hundred_thousand_series_fit_in_a_page_and_a_click_finds_one(visit, tmp_path):
    count, rng = 100_000, np.random.default_rng(0)
    ids = np.array([f"{'a long prefix ' * 5}{case}" for case in range(count)], dtype=object)
    data = Dataset(np.broadcast_to(rng.normal(size=(9, 200)), (count, 9, 200)), ids, ids, list("abcdefghi"))
    cases = pd.DataFrame({"label": rng.choice(["x", "y"], count), "confidence": 0.5, "source": "model", "novel": False})
    points = rng.random((count, 2))
    points[4242] = 2
    Page("Many").heading("Map").explorer(explorer.pack(data, cases, points, ["x", "y"])).save(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 8.1e6  # which leaves room for the plots

    tab = visit(tmp_path / "a.html")
    size = tab.locator("#map").bounding_box()
    tab.click("#map", position={"x": size["width"] - 15, "y": size["height"] - 15})
    assert tab.inner_text("#picked-id").endswith(" 4242")
    tab.fill("#find", "x 99999")
    assert tab.inner_text("#picked-id").endswith(" 99999")


def test_a_sample_of_more_series_keeps_the_suggested_ones():
    shown = explorer.choose(300_000, np.array([5, 299_999]))
    assert len(shown) == 100_000 and {5, 299_999} <= set(shown)


def test_the_map_keeps_clusters_apart_beyond_its_anchors(monkeypatch):
    monkeypatch.setattr("pmt.report.projection.ANCHORS", 90)
    rng, cluster = np.random.default_rng(0), np.arange(600) % 3
    points = project(5 * rng.normal(size=(3, 40))[cluster] + rng.normal(size=(600, 40)))
    centres = np.array([points[cluster == one].mean(0) for one in range(3)])
    assert (np.linalg.norm(points[:, None] - centres, axis=2).argmin(1) == cluster).all()


def test_an_outline_keeps_single_peaks():
    values = np.zeros(100_000)
    values[[777, 54_321]] = 9, -4
    at, kept = plots.outline(values, 100)
    assert (len(at), kept.max(), kept.min()) == (100, 9, -4)


def test_tokens_and_memory_line_up_with_their_samples():
    rng = np.random.default_rng(0)
    encoded = SimpleNamespace(
        tokens=rng.random((1, 8, 5)), memory=rng.random((1, 3, 2, 5)), n_tokens=[8], n_windows=[3]
    )
    figure = plots.scales(np.ones((1, 78)), encoded, SimpleNamespace(patch=10, window=4, stride=2))
    tokens, memory = (axes.collections[0].get_coordinates()[0, :, 0].tolist() for axes in figure.axes[1:])
    assert (tokens, memory) == ([0, 10, 20, 30, 40, 50, 60, 70, 78], [0, 40, 60, 78])


def test_plots_and_pages_show_in_a_notebook():
    figure = plots.series_map(np.random.default_rng(0).normal(size=(6, 3)), ["a", "b", None] * 2)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert "&amp;lt;b&amp;gt;" in Page("<b>")._repr_html_()
