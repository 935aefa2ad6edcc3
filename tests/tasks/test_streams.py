import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmt
from pmt import PMTClassifier, PMTEncoder, load
from pmt.errors import InputError
from tests.samples import QUICK, waves

KINDS = {
    "auto": QUICK,
    "large": {"preset": "large", "max_steps": 0},
    "paper": {"preset": "paper", "max_steps": 0, "blocks": 3},
    "shifted": QUICK | {"backbone": "spma", "blocks": 3},
    "overlap": QUICK | {"window": 5, "stride": 2, "causal": True},
}


@cache
def fitted(kind):
    return PMTEncoder(**KINDS[kind] | {"verbose": False}).fit(waves(4)[0] + 1e9)


def recording(length, series=1):
    x = waves(series, length=length, seed=3)[0] + 1e9
    x[..., :-1][np.random.default_rng(0).random(x[..., :-1].shape) < 0.2] = np.nan
    x[..., 20:-1][..., :30] = np.nan
    return x


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=8).filter(sum), st.booleans())
def test_any_chunking_equals_the_whole(kind, sizes, batch):
    encoder, x = fitted(kind), recording(sum(sizes), 3 if batch else 1)
    stream, cases = encoder.stream(), slice(None) if batch else 0
    updates = [stream.push(chunk[cases]) for chunk in np.split(x, np.cumsum(sizes)[:-1], -1)] + [stream.flush()]
    whole = encoder.encode(x)
    np.testing.assert_allclose(np.concatenate([u.tokens for u in updates], -2), whole.tokens[cases], atol=1e-4)
    np.testing.assert_allclose(np.concatenate([u.memory for u in updates], -3), whole.memory[cases], atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_the_delay_is_the_longest_wait(kind):
    stream, patch, done, waits = fitted(kind).stream(), fitted(kind).geometry_.patch, 0, []
    for sample in recording(90)[0].T:
        done += len(stream.push(sample).tokens) * patch
        waits.append(stream.samples - done)
    assert max(waits) == stream.delay


def test_nothing_final_is_an_empty_array_and_flush_starts_a_new_series():
    stream, x = fitted("auto").stream(), recording(70)[0]
    assert stream.flush().tokens.shape == (0, 16)
    assert stream.push(x[:, :1]).memory.shape == (0, 2, 16)
    stream.flush()
    np.testing.assert_array_equal(stream.push(x).tokens, fitted("auto").stream().push(x).tokens)


@pytest.mark.parametrize("bad", [np.ones((3, 5)), np.ones((2, 2, 5)), np.full((2, 90), np.inf), "text", np.ones(3)])
def test_a_refused_chunk_changes_nothing(bad):
    x, stream, control = recording(100)[0], fitted("auto").stream(), fitted("auto").stream()
    stream.push(x[:, :41]), control.push(x[:, :41])
    with pytest.raises(InputError):
        stream.push(bad)
    np.testing.assert_array_equal(stream.push(x[:, 41:]).tokens, control.push(x[:, 41:]).tokens)


def test_the_state_has_a_fixed_size_and_goes_on_in_another_process(tmp_path):
    x, stream, sizes = recording(3000)[0], fitted("overlap").stream(), set()
    for chunk in (x[:, :101], x[:, 101:2900]):
        stream.push(chunk)
        stream.save(tmp_path / "stream")
        sizes.add(sum(array.size for stage in stream._state()["_carried"] for array in stage.values()))
    assert len(sizes) == 1
    np.save(tmp_path / "x.npy", x[:, 2900:])
    script = "import pmt, numpy as np; np.save('tokens.npy', pmt.load('stream').push(np.load('x.npy')).tokens)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "tokens.npy"), stream.push(x[:, 2900:]).tokens, atol=1e-5)


def test_a_frames_channels_are_matched_by_name():
    X = waves(4)[0]
    table = pd.DataFrame({"id": np.repeat(range(4), 48), "a": X[:, 0].ravel(), "b": X[:, 1].ravel()})
    encoder = PMTEncoder(**QUICK).fit(pmt.read(table))
    np.testing.assert_array_equal(
        encoder.stream().push(table[:48][["b", "a"]]).tokens, encoder.stream().push(X[0]).tokens
    )
    with pytest.raises(InputError, match=r"expected \['a', 'b'\]"):
        encoder.stream().push(table[["id", "a"]])


def test_a_classifier_labels_each_recent_span(tmp_path):
    X, y = waves()
    classifier = PMTClassifier(**QUICK).fit(X, np.array(["slow", "fast"])[y])
    x = np.concatenate([X[0], X[1], np.full((2, 48), np.nan), X[2], X[2, :, :5]], -1)
    stream = classifier.stream()
    updates = [stream.push(chunk) for chunk in np.split(x[:, :100], [1, 47, 50], -1)]
    stream.save(tmp_path)
    stream = load(tmp_path)
    updates += [stream.push(x[:, 100:]), stream.flush()]
    start, end, labels, probabilities = (np.concatenate([vars(u)[name] for u in updates]) for name in vars(updates[0]))
    assert end.tolist() == [48, 72, 96, 120, 144, 168, 192, 197]
    assert (end - start == 48).all()
    assert labels[::2].tolist() == ["slow", "fast", None, "slow"]
    np.testing.assert_allclose(probabilities[[0, 2, 6]], classifier.predict_proba(X[:3]), atol=1e-4)
    assert classifier.stream(step=48).push(X[:2]).labels.tolist() == [["slow"], ["fast"]]


def test_a_named_row_is_read_by_its_names():
    frames = [pd.DataFrame(x.T, columns=["a", "b"]) for x in waves(4)[0]]
    encoder = PMTEncoder(**QUICK).fit(frames)
    other = frames[0][["b", "a"]].rename(columns=str.upper)
    for rows in ([row for _, row in other.iterrows()], other.to_dict("records")):
        stream = encoder.stream()
        tokens = np.concatenate([*(stream.push(row).tokens for row in rows), stream.flush().tokens])
        np.testing.assert_allclose(tokens, encoder.encode(frames[:1]).tokens[0], atol=1e-4)


def test_the_edge_of_an_outage_gets_no_label_but_sparse_samples_do():
    X, y = waves()
    classifier, edge, sparse = PMTClassifier(**QUICK).fit(X, y), X[0].copy(), X[0].copy()
    edge[:, :44] = sparse[:, np.arange(48) % 5 > 0] = np.nan
    assert classifier.stream().push(edge).labels.tolist() == [None]
    assert classifier.stream().push(sparse).labels[0] is not None


def test_a_detector_fitted_on_business_days_expects_no_weekends():
    days = pd.bdate_range("2020-01-01", periods=300).delete(100)
    series = pd.Series(waves(1, length=299)[0][0, 0], days)
    assert pmt.PMTAnomalyDetector(max_steps=0, verbose=False).fit(series).schema_["workday"] == 86_400
