"""The tutorial, on a simulated year in the layout of its file. The benchmark uses the real one."""

import numpy as np
import pandas as pd
import pytest

from tests.library.made import wandering
from tests.support.tutorial import run_tutorial


def air_quality():
    """One sensor starts to read high in September."""
    times = pd.date_range("2004-03-10 18:00", periods=9357, freq="h")
    rng, (gas, warmth, damp) = np.random.default_rng(0), wandering(9357, 3, 0, 0.9).T.to_numpy()
    noise, ageing = rng.normal(size=(4, 9357)), np.where(times >= "2004-09", 3, 0)
    table = pd.DataFrame(
        {
            "Date": times.strftime("%d/%m/%Y"),
            "Time": times.strftime("%H.%M.%S"),
            "PT08.S1(CO)": 1100 + 200 * (gas + 0.5 * noise[0]),
            "NOx(GT)": 150 + 30 * (gas + 0.1 * noise[1]),
            "PT08.S3(NOx)": 1500 + 300 * (gas + 0.3 * warmth + 0.1 * noise[2] + ageing),
            "T": 18 + 6 * warmth,
            "RH": 50 + 12 * damp,
            "AH": 1 + 0.1 * (warmth + damp + noise[3]),
        }
    ).round(2)
    table.loc[rng.random(9357) < 0.15, "NOx(GT)"] = -200
    table.iloc[5000:5030, [2, 4, 5, 6, 7]] = -200
    return table


@pytest.mark.slow
def test_it_goes_from_an_alarm_to_a_promoted_refit_that_is_better_later(server, tmp_path):
    air_quality().to_csv(tmp_path / "AirQualityUCI.csv", sep=";", decimal=",", index=False)
    printed, old, new = run_tutorial(server, tmp_path)
    july, august, september, alarm = printed[:4]
    assert "PT08.S3(NOx)" not in july + august
    assert september.endswith("drifted: ['PT08.S3(NOx)']")
    assert alarm.startswith("Alarm. Unusual rows by column: {'PT08.S3(NOx)'")
    assert printed[-2].startswith("Promoted nox@")
    assert new < old / 2
