"""Later rows reach the right series, in any table that `fit` takes."""

import numpy as np
import pandas as pd
import pytest

from pmt import load
from pmt.errors import InputError
from tests.tasks.test_forecaster import linear

DAYS = pd.date_range("2024-01-01", periods=102, name="date")


def stores():
    rng = np.random.default_rng(0)
    parts = [{"date": DAYS, "open": 1, "store_id": s, "sales": 10**s * rng.normal(1, 0.03, 102)} for s in (1, 2, 3)]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def starts(model):
    return model.predict().reset_index().groupby("id").date.first().dt.day.tolist()


@pytest.mark.parametrize(
    "respell",
    [
        lambda t: t,
        lambda t: t.assign(item_id="x"),
        lambda t: t.astype({"store_id": float}),
        lambda t: t.set_index(["date", "store_id"]),
        lambda t: t.set_index(["store_id", "date"]),
        lambda t: t.assign(date=t.date.dt.strftime("%d/%m/%Y")),
    ],
)
def test_a_row_moves_its_own_series_alone(respell, tmp_path):
    table = stores()
    linear(targets="sales").fit(respell(table[table.date < DAYS[100]])).save(tmp_path)
    model = load(tmp_path).update(respell(table[(table.date == DAYS[100]) & (table.store_id == 3)]))
    assert starts(model) == [10, 10, 11]
    assert starts(model.update(respell(table[table.date == DAYS[101]]))) == [12, 12, 12]


def test_series_that_came_as_a_dict_take_a_table_only_if_its_id_is_plain():
    table = stores()
    old, new = table[table.date < DAYS[100]], table[(table.date == DAYS[100]) & (table.store_id == 3)]
    model = linear().fit({key: rows.set_index("date")[["sales"]] for key, rows in old.groupby("store_id")})
    with pytest.raises(InputError, match="More than one column"):
        model.update(new)  # `open` is 1, and so is the first store
    assert starts(model.update(new.drop(columns="open").set_axis([2]))) == [10, 10, 11]


def test_a_lone_series_refuses_the_rows_of_another():
    table = stores().query("date <= '2024-04-10'")
    model = linear(targets="sales").fit(table[table.store_id == 1][:-1])
    with pytest.raises(InputError, match="'3' were not fitted on"):
        model.update(table[-1:])
    assert model.update(table.iloc[100]).update({"sales": 10.0}).predict().index[0] == pd.Timestamp("2024-04-12")


def test_business_hours_may_end_anywhere():
    hours = pd.date_range("2024-01-01 09:00", periods=340, freq="bh")
    series = pd.Series(np.random.default_rng(0).standard_normal(340), hours)
    model = linear().fit(series[:300]).set_params(horizon=2)  # which counts from the next fit on
    assert all(model.predict(series[:end]).index.equals(hours[end : end + 6]) for end in range(300, 334, 3))
