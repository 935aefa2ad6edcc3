import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pmt
from pmt.errors import InputError
from pmt.tasks.recordings.neighbours import best_apart
from tests.samples import QUICK, waves

CHIRP, PLACES = 3 * np.sin(np.linspace(0, 4.5, 64) ** 2), [203, 1111, 1790, 2500]


def recording():
    x = 0.3 * np.random.default_rng(0).standard_normal(3000)
    for at in PLACES:
        x[at : at + 64] += CHIRP
    x[500:800], x[1400:1500] = 0, np.nan
    return pd.Series(x, pd.date_range("2024-03-30", periods=3000, freq="min", tz="Europe/Berlin"))


@pytest.fixture(scope="module")
def index():
    return pmt.PMTSearch(scale=64, **QUICK).fit(recording())


def test_a_snippet_finds_its_occurrences_and_no_two_matches_overlap(index):
    found = index.search(CHIRP, 12)
    np.testing.assert_allclose(sorted(found.start_sample[:4]), PLACES, atol=1)
    assert len(found) == 12 and found.distance.is_monotonic_increasing
    assert np.diff(np.sort(found.start_sample)).min() >= 64


@pytest.mark.parametrize(("start", "length"), [(1085, 64), (1803, 100), (0, 333), (2931, 69)])
def test_a_piece_of_the_recording_finds_itself_first(index, start, length):
    best = index.search(recording().iloc[start : start + length], 3).iloc[0]
    assert (best.start_sample, best.end_sample, best.distance) == (start, start + length, pytest.approx(0, abs=1e-3))


def test_a_time_span_finds_the_others_also_after_saving(index, tmp_path):
    times = recording().index
    found = index.search_span("2024-03-30 03:23", "2024-03-30 04:27", 3)
    np.testing.assert_allclose(sorted(found.start_sample), PLACES[1:], atol=1)
    assert list(found.start) == list(times[found.start_sample])
    index.save(tmp_path)
    pd.testing.assert_frame_equal(pmt.load(tmp_path).search_span(times[203], times[267], 3), found)


def test_the_first_pattern_is_the_planted_one_not_the_flat_stretch(index):
    table = index.patterns(2, 4)
    np.testing.assert_allclose(sorted(table.start_sample[table.pattern == 0]), PLACES, atol=48)
    assert np.diff(np.sort(table.start_sample)).min() >= 64


def test_whole_series_of_unequal_lengths_are_matched_by_kind():
    X, y = waves(length=64)
    series = [x[:, : 64 - case % 5] for case, x in enumerate(X)]
    index = pmt.PMTSearch(**QUICK | {"max_steps": 20}).fit(series)
    found = index.search_span(series=3, n=5)
    assert (y[found.series.astype(int)] == y[3]).all() and "3" not in set(found.series)
    np.testing.assert_array_equal(index.snippet(found.iloc[0]), series[int(found.series[0])])


def test_spans_in_a_collection_stay_within_their_series():
    x = recording()
    parts = {"early": x.iloc[:1140], "tiny": x.iloc[1140:1150], "late": x.iloc[1150:]}
    found = pmt.PMTSearch(scale=32, **QUICK).fit(parts).search(CHIRP, 20)
    np.testing.assert_allclose(sorted(x.index.get_indexer(found.start[:3])), [203, 1790, 2500], atol=1)
    assert (found.end_sample <= [len(parts[name]) for name in found.series]).all()


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(1, 40)), min_size=1, max_size=200), st.integers(1, 3))
def test_best_apart_is_the_greedy_choice(spans, most):
    starts, sizes = np.array(spans).T
    distances, kept = np.random.default_rng(0).random(len(spans)), []
    for at in distances.argsort():
        if all(starts[at] >= starts[k] + sizes[k] or starts[k] >= starts[at] + sizes[at] for k in kept):
            kept.append(at)
    assert best_apart(distances, starts, starts + sizes, most).tolist() == kept[:most]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda index: index.search(CHIRP[:20]), "20 samples; this index takes 64"),
        (lambda index: index.search(CHIRP * np.nan), "no values"),
        (lambda index: index.search(np.ones((2, 64))), "2 channels"),
        (lambda index: index.search_span("2030-01-01", "2031-01-01"), "No samples"),
        (lambda index: index.search_span("soon", "later"), "not a time"),
        (lambda index: index.search_span(series="other"), "expected one of"),
        (lambda index: pmt.PMTSearch().fit(np.ones((30, 50))), "channels or series"),
    ],
)
def test_bad_queries_are_refused(index, ask, message):
    with pytest.raises(InputError, match=message):
        ask(index)


def test_a_gap_filled_with_a_straight_line_is_no_pattern():
    x = recording().to_numpy().copy()
    x[500:800] = np.linspace(-3, 3, 300)
    first = pmt.PMTSearch(scale=64, **QUICK).fit(x).patterns(1, 4)
    assert np.abs(np.sort(first.start_sample) - PLACES).max() < 64
