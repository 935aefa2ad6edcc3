import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.errors import InputError
from pmt.tasks.recordings.neighbours import nearest_places
from tests.samples import QUICK


def running(length=2000, seed=0):
    t = np.arange(length) * 2 * np.pi / 40
    x = np.stack([np.sin(t), np.cos(2 * t)]) + 0.08 * np.random.default_rng(seed).standard_normal((2, length))
    return pd.DataFrame({"flow": x[0], "heat": 500 + 30 * x[1]}, pd.date_range("2024", periods=length, freq="s"))


def faulty():
    frame = running(seed=1)
    frame.iloc[400, 1] += 150
    frame.iloc[900:980, 0] += 1.5
    frame.iloc[1500:1540, 1] = 500 + 30 * np.sin(np.arange(40) / 13)
    return frame


@pytest.fixture(scope="module")
def fitted():
    return pmt.PMTAnomalyDetector(**QUICK).fit(running())


@pytest.mark.parametrize("clean", [True, False])
def test_finds_a_spike_a_shift_and_an_odd_shape_with_their_channels(fitted, clean):
    frame = faulty()
    spans = (fitted if clean else pmt.PMTAnomalyDetector(**QUICK).fit(frame)).spans(frame, 6)
    assert spans.score.is_monotonic_increasing
    alarms = spans[spans.alarm].sort_values("start")
    assert alarms.channel.tolist() == ["heat", "flow", "heat"]
    assert ((alarms.start_sample <= [400, 940, 1520]) & (alarms.end_sample > [400, 940, 1520])).all()
    assert (alarms.end_sample - alarms.start_sample).max() < 160
    assert list(alarms.start) == list(frame.index[alarms.start_sample])


def test_a_fill_value_in_the_history_hides_no_fault():
    history = running()
    history.iloc[1000:1005, 0] = -9999
    alarms = pmt.PMTAnomalyDetector(**QUICK).fit(history).predict(faulty())
    assert alarms[[400, 940, 1520]].tolist() == [-1] * 3
    assert (alarms[1110:1400] == 1).all()


def test_a_gap_in_a_noisy_channel_raises_no_alarm():
    history, frame = (running(seed=s).assign(hiss=np.random.default_rng(s).normal(size=2000)) for s in (0, 1))
    frame.iloc[[599, 1000], 2] = 2.5
    frame.iloc[600:1000] = np.nan
    assert (pmt.PMTAnomalyDetector(**QUICK).fit(history).predict(frame) == 1).all()


@pytest.mark.parametrize(("usual", "raised"), [(0, 1e-3), (101_325, 101_375)])
def test_a_channel_that_never_moved_alarms_when_it_does(usual, raised):
    detector, frame = pmt.PMTAnomalyDetector(**QUICK).fit(running().assign(valve=usual)), running(seed=1)
    frame["valve"] = np.where(np.arange(2000) // 50 == 20, raised, usual)
    span = detector.spans(frame, 1).iloc[0]
    assert (span.alarm, span.channel) == (True, "valve")
    assert 950 < span.start_sample <= 1000 < 1050 <= span.end_sample < 1100
    stream = detector.stream()
    streamed = [stream.push(frame[:1020]).scores, stream.push(frame[1020:]).scores, stream.flush().scores]
    np.testing.assert_allclose(np.concatenate(streamed), detector.score_samples(frame), atol=1e-3)


def test_a_moved_constant_does_not_take_the_blame_for_a_spike():
    detector, frame = pmt.PMTAnomalyDetector(**QUICK).fit(running().assign(valve=1)), running(seed=1).assign(valve=1.01)
    frame.iloc[1000:1005, 0] += 20
    spans = detector.spans(frame, 3)
    assert spans.channel.tolist() == ["flow", "valve", "valve"] and spans.alarm.all()


def test_one_long_outage_does_not_become_normal():
    frame = running(3000)
    frame.iloc[1500:1740, 0] = np.random.default_rng(1).normal(-2, 0.08, 240)
    alarms = pmt.PMTAnomalyDetector(**QUICK).fit_predict(frame) == -1
    assert alarms[1500:1740].all() and not alarms[:1400].any() and not alarms[1850:].any()


def test_a_second_mode_is_a_fault_in_the_history_itself_and_normal_in_new_data():
    def hum(period, rows, seed):
        return np.sin(2 * np.pi * np.arange(rows) / period) + np.random.default_rng(seed).normal(0, 0.1, rows)

    history = np.r_[hum(50, 2000, 0), 2 * hum(25, 700, 1), hum(50, 2300, 2)]
    detector = pmt.PMTAnomalyDetector(**QUICK).fit(history)
    assert (detector.predict(2 * hum(25, 700, 3)) == 1).all()
    later = np.r_[history[1013:2500], 2 * hum(25, 700, 3)]
    scores, stream = detector.score_samples(later), detector.stream()
    assert (scores[1050:1400] < detector.threshold_).all() and (scores[1700:] > detector.threshold_).all()
    pushed = [stream.push(later[at : at + 41]).scores for at in range(0, len(later), 41)]
    np.testing.assert_allclose(np.concatenate([*pushed, stream.flush().scores]), scores, atol=1e-2)


def test_a_pump_that_is_mostly_off_and_a_sensor_that_came_late_raise_no_alarm():
    history, new = running(5000).assign(pump=0.0), running(seed=1).assign(pump=0.0)
    history.iloc[2000:2300, -1] = np.random.default_rng(0).normal(5, 0.2, 300)
    history.iloc[:4600, 0] = np.nan
    assert (pmt.PMTAnomalyDetector(**QUICK).fit(history).predict(new) == 1).all()


def test_a_meter_may_count_up_for_ever_but_not_stall_or_jump():
    usage = np.random.default_rng(0).gamma(16, 1 / 16, 30_000) * (1 + 0.5 * np.sin(np.arange(30_000) * np.pi / 12))
    usage[25_000:25_100], usage[27_000] = 0, 100
    alarms = pmt.PMTAnomalyDetector(**QUICK).fit(usage[:2000].cumsum()).predict(usage.cumsum()) == -1
    assert alarms[:24_500].mean() < 0.01 and alarms[25_030:25_070].all() and alarms[27_000]


def test_a_wrong_level_in_an_exact_cycle_is_no_flicker():
    x = np.tile(np.repeat([0.0, 1, 2, 1], 12), 60)
    detector = pmt.PMTAnomalyDetector(**QUICK).fit(x)
    x[1500:1505] = 0
    assert (detector.predict(x)[1500:1505] == -1).all()


def test_a_frozen_sensor_is_an_alarm_in_a_stream_too():
    frame = running().assign(level=np.random.default_rng(1).normal(0, 0.01, 2000).cumsum())
    frame.iloc[700:730, 2] = frame.iloc[700, 2]
    detector = pmt.PMTAnomalyDetector(**QUICK).fit(frame)
    assert detector.spans(frame, 1).loc[0, "start_sample":].tolist()[::4] == [700, "level"]
    stream = detector.stream()
    pushed = [stream.push(frame[at : at + 17]).alarms for at in range(0, 2000, 17)]
    assert np.flatnonzero(np.concatenate([*pushed, stream.flush().alarms])).tolist() == list(range(700, 730))


def test_the_last_digit_of_a_coarse_sensor_may_flicker():
    x = np.random.default_rng(0).normal(21, 0.17, 6000).round()
    x[4000:4020:7], x[5000:5040] = 22, 24
    alarms = pmt.PMTAnomalyDetector(**QUICK).fit(x[:3000]).predict(x) == -1
    assert not alarms[:4800].any() and alarms[5000:5040].all()


def test_normal_running_raises_no_alarm_even_with_gaps(fitted):
    frame = running(seed=2).mask(np.random.default_rng(0).random((2000, 2)) < 0.05)
    frame.iloc[300:325], frame.iloc[700:1000], frame.iloc[1300:1700, 0] = np.nan, np.nan, np.nan
    assert np.isfinite(fitted.score_samples(frame)).all()
    assert (fitted.predict(frame) == 1).all()


def test_a_constant_history_makes_any_movement_an_alarm():
    detector, x = pmt.PMTAnomalyDetector(**QUICK).fit(np.full(600, 0.1)), np.full(600, 0.1)
    assert detector.spans(x).empty
    x[300:310] = 5
    assert detector.predict(x)[[0, 305, 599]].tolist() == [1, -1, 1]


@pytest.mark.parametrize("length", [1, 7, 50, 131, 700])
def test_a_stream_gives_the_batch_scores_within_its_delay(fitted, length, tmp_path):
    x, stream, rng = faulty().to_numpy().T[:, :length].copy(), fitted.stream(), np.random.default_rng(length)
    x[:, 200:215] = np.nan
    updates = []
    for number, chunk in enumerate(np.split(x, np.sort(rng.integers(0, length + 1, 9)), 1)):
        updates.append(stream.push(chunk))
        assert stream.samples - updates[-1].start - len(updates[-1].scores) <= stream.delay
        if number == 5:
            stream.save(tmp_path)
            stream = pmt.load(tmp_path)
    updates.append(stream.flush())
    assert [u.start for u in updates] == np.cumsum([0, *(len(u.scores) for u in updates[:-1])]).tolist()
    np.testing.assert_allclose(np.concatenate([u.scores for u in updates]), fitted.score_samples(x), atol=2e-3)
    np.testing.assert_array_equal(np.concatenate([u.alarms for u in updates]), fitted.predict(x) == -1)


def test_the_threshold_is_saved_and_columns_are_matched_by_name(fitted, tmp_path):
    fitted.save(tmp_path)
    loaded, frame = pmt.load(tmp_path), faulty()
    assert loaded.threshold_ == fitted.threshold_ < 0
    np.testing.assert_array_equal(loaded.score_samples(frame[["heat", "flow"]]), fitted.score_samples(frame))


@pytest.mark.parametrize(
    ("x", "message"),
    [(running()[["flow"]], "fitted on"), (running()[::5], "every 5 s"), (np.ones((300, 2)), r"pass x\.T")],
)
def test_input_unlike_the_history_is_refused(fitted, x, message):
    with pytest.raises(InputError, match=message):
        fitted.score_samples(x)


def test_nearest_places_are_those_of_a_literal_search():
    rng, size = np.random.default_rng(0), 4
    known, queries = rng.standard_normal((2, 90, 5)).astype(np.float32)
    distances, places = nearest_places(queries, known, np.arange(90), size, 3, own=np.arange(90))
    for own, query in enumerate(queries):
        taken, all_distances = [own], np.linalg.norm(known - query, axis=1)
        for _ in range(3):
            free = [at for at in range(90) if all(abs(at - other) >= size for other in taken)]
            taken.append(min(free, key=all_distances.__getitem__))
        assert places[own].tolist() == taken[1:]
        np.testing.assert_allclose(distances[own], all_distances[taken[1:]], atol=1e-4)


@pytest.mark.parametrize("channels", [5, 40])
def test_a_fault_in_one_channel_is_not_lost_among_many(channels):
    history, frame = running(1000), faulty()[1000:]
    for seed, table in enumerate((history, frame)):
        table[[f"hiss {at}" for at in range(channels)]] = np.random.default_rng(seed).normal(size=(1000, channels))
    alarms = pmt.PMTAnomalyDetector(**QUICK).fit(history).spans(frame).query("alarm")
    assert alarms.channel.tolist() == ["heat"]
    assert alarms.start_sample[0] <= 520 < alarms.end_sample[0]


def test_a_broken_relation_between_channels_is_an_alarm(fitted):
    frame = running(seed=1)
    frame.iloc[1000:1200, 1] = 1000 - frame.iloc[1000:1200, 1]
    assert fitted.predict(frame)[[500, 1100, 1700]].tolist() == [1, -1, 1]


def test_a_channel_that_wandered_may_go_on_but_not_run_away():
    frame, t = running(4000), np.arange(4000)
    frame["battery"] = 100 - t // 50
    frame["room"] = 20 + np.random.default_rng(1).normal(0, 0.02, 4000).cumsum() - t / 1000
    assert frame.room[1700:2600].min() < frame.room[:1700].min() - 0.2
    detector = pmt.PMTAnomalyDetector(**QUICK).fit(frame[:1700])
    assert (detector.predict(frame[:2600]) == 1).all()
    frame["room"] += (t - 2000).clip(0) / 100
    assert (detector.predict(frame)[3000:] == -1).all()
    assert (detector.predict(frame[:1000].assign(battery=-500)) == -1).all()
