import json
from pathlib import Path

import numpy as np
import pandas as pd


def test_a_forecast_has_the_files_names_dates_and_units(pmt_command):
    days = pd.bdate_range("2024-01-15", periods=65)
    promo = np.random.default_rng(0).integers(0, 2, 65)
    sales = np.where(np.arange(65) < 60, 100.5 + 30 * promo, np.nan)
    table = pd.DataFrame({"Datum": days.strftime("%d.%m.%Y"), "=Sales": sales, "Promo": promo})
    table.to_csv("shop.csv", sep=";", decimal=",", index=False)
    assert "expected 6" in pmt_command("forecast", "shop.csv", "--horizon", 6, "--known", "promo", code=2).err
    pmt_command("forecast", "shop.csv", "--horizon", 5, "--known", "promo", "--out", "run")
    answer = pd.read_csv("run/forecast.csv")
    assert list(answer) == ["Datum", "target", "forecast", "low_80", "high_80", "low_95", "high_95"]
    assert answer.Datum.tolist() == days[60:].strftime("%Y-%m-%d").tolist()
    assert set(answer.target) == {"'=Sales"}
    np.testing.assert_allclose(answer.forecast, 100.5 + 30 * promo[60:], atol=1)
    assert "image/svg+xml" in Path("run/report.html").read_text()
    assert "--force" in pmt_command("forecast", "shop.csv", "--horizon", 5, "--out", "run", code=2).err
    assert "'Promo'" in pmt_command("forecast", "shop.csv", "--horizon", 5, "--target", "sale", code=2).err


def test_a_forecast_of_many_series(pmt_command):
    months = pd.date_range("2020-01-31", periods=30, freq="ME")
    pd.DataFrame({"id": np.repeat(["007", "b"], 30), "date": [*months] * 2, "y": np.arange(60.0)}).to_csv("m.csv")
    assert json.loads(pmt_command("forecast", "m.csv", "--horizon", 2, "--json").out)["series"] == 2
    answer = pd.read_csv("pmt-forecast/forecast.csv")
    assert answer[["id", "date"]].to_numpy().tolist() == [
        [i, d] for i in ("007", "b") for d in ("2022-07-31", "2022-08-31")
    ]
    np.testing.assert_allclose(answer.forecast, [30, 31, 60, 61], atol=0.1)
