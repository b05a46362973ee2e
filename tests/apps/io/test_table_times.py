"""A table's times are the truth: jitter, drift, gaps, other rates, and several files."""

import csv
import datetime
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.pipelines import identity, save_pipeline
from support.signals import noise

PEAKS = {"op": "peaks", "height": 0.5, "refractory": 0.3}


def write_table(times, values, name="in.csv", heading="time"):
    rows = "".join(f"{time},{value}\n" for time, value in zip(times, np.broadcast_to(values, len(times))))
    Path(name).write_text(f"{heading},a\n{rows}")
    return name


def bumps(times, moments):
    return sum(np.exp(-(((np.asarray(times) - moment) / 0.05) ** 2)) for moment in moments)


def rows_of(name="out.csv"):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def event_times(pulseline, *flags, rate=100):
    pulseline("run", save_pipeline([PEAKS], rate=rate), "in.csv", "-o", "out.csv", *flags)
    return [float(row["time"]) for row in rows_of()]


def frames(pulseline, *flags, status=0):
    done = pulseline("run", identity(rate=100), "in.csv", "-o", "out.npy", *flags, status=status)
    return done.stderr if status else (np.load("out.npy").ravel(), done.stderr)


def test_rows_near_the_grid_keep_their_bits(pulseline):
    x = noise(3000, 1).ravel()
    write_table((np.arange(3000) + np.r_[0, np.random.default_rng(0).uniform(-0.24, 0.24, 2999)]) / 100, x)
    assert_array_equal(frames(pulseline, "--strict")[0], x)


@pytest.mark.parametrize("rate", [95.5, 104.9])
def test_a_clock_that_is_a_little_off_is_put_on_the_grid(pulseline, rate):
    times = np.cumsum(np.r_[0, np.random.default_rng(0).uniform(0.6, 1.4, 3000)]) / rate
    write_table(times, bumps(times, [1, 14, 27]))
    assert_allclose(event_times(pulseline, "--strict"), [1, 14, 27], atol=0.0101)


@pytest.mark.parametrize(
    "stamp",
    [
        lambda i: i // 100,
        lambda i: i // 4 * 0.04 + i % 4 * 1e-5,
        lambda i: f"23:59:59.{i:02}" if i < 100 else f"00:00:{i / 100 - 1:05.2f}",
    ],
    ids=["whole seconds", "bursts", "past midnight"],
)
def test_a_coarse_or_wrapping_clock_loses_no_row(pulseline, stamp):
    x = noise(500, 1).ravel()
    write_table([stamp(i) for i in range(500)], x)
    assert_array_equal(frames(pulseline, "--strict")[0], x)


@pytest.mark.parametrize(("heading", "scale"), [("time", 1), ("time", 1000), ("t (us)", 1e6)])
def test_another_rate_is_refused_and_resample_needs_no_rate(pulseline, heading, scale):
    times = np.arange(500) / 62.5
    write_table((times * scale).round(6), 9.81 + bumps(times, [1, 5]), heading=heading)
    message = frames(pulseline, status=2)
    assert all(part in message for part in ["62.5 Hz", "100 Hz", "--resample"])
    assert_allclose(frames(pulseline, "--resample")[0], 9.81 + bumps(np.arange(800) / 100, [1, 5]), atol=1e-3)

    piped = ["run", identity(rate=100), "-", "-o", "piped.npy"]
    assert "--resample" in pulseline(*piped, stdin=Path("in.csv").read_text(), status=2).stderr
    pulseline(*piped, "--resample", stdin=Path("in.csv").read_text())
    assert_array_equal(np.load("piped.npy"), np.load("out.npy"))


def test_a_pipeline_with_no_rate_takes_the_tables(pulseline):
    times = np.arange(400) / 70
    write_table(times.round(4), bumps(times, [1, 5]))
    assert event_times(pulseline, rate=None) == [1, 5]


def test_the_steadiest_clock_is_used_and_the_wall_clock_gives_timestamps(pulseline):
    times = np.arange(300) / 100
    late = times + np.r_[0, np.random.default_rng(0).uniform(0, 0.004, 299)] + 0.2 * (times > 1)
    rows = (
        f"2024-03-01T12:00:{b:06.3f}+01:00,{1000 * a:.0f},{v}\n"
        for a, b, v in zip(times, late, bumps(times, [2]))
    )
    Path("in.csv").write_text("received,sensor time (ms),a\n" + "".join(rows))
    assert event_times(pulseline) == [2]
    assert list(rows_of()[0].items())[-1] == ("timestamp", "2024-03-01T11:00:02.000000Z")
    pulseline("run", "pipeline.json", "in.csv", "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["timestamp"] == "2024-03-01T11:00:02.000000Z"


@pytest.mark.parametrize(("policy", "filled"), [("bridge", [3, 4]), ("hold", [2, 2]), ("zeros", [0, 0])])
@pytest.mark.parametrize(
    "text",
    [
        "time,a\n0,1\n0.01,2\n0.04,5\n0.05,6\n",
        "a\n1\n2\nnan\n-inf\n5\n6\n",
        "a,b\n1,1\n2,2\n,\n,\n5,5\n6,6\n",
    ],
    ids=["times", "NaNs", "empty rows"],
)
def test_a_short_gap_is_filled_and_reported(pulseline, text, policy, filled):
    Path("in.csv").write_text(text)
    found, warning = frames(pulseline, "--columns", "a", *(["--gap", policy] if policy != "bridge" else []))
    assert found.tolist() == [1, 2, *filled, 5, 6]
    assert "line 4" in warning and len(warning.splitlines()) == 1
    assert "line 4" in frames(pulseline, "--strict", status=2)


def test_each_channel_is_bridged_by_itself_and_the_ends_hold(pulseline):
    Path("in.csv").write_text("a,b\nnan,1\n2,nan\nnan,nan\n6,7\n8,nan\nnan,nan\n")
    found, warning = frames(pulseline)
    assert found.reshape(-1, 2).tolist() == [[2, 1], [2, 3], [4, 5], [6, 7], [8, 7], [8, 7]]
    assert "7 samples are NaN or infinite" in warning


@pytest.mark.parametrize("pause", [60, 10**9, -3])
def test_a_long_gap_ends_one_stream_and_begins_another(pulseline, pause):
    own = np.arange(200) / 100
    write_table(np.r_[own, own + 2 + pause], np.r_[bumps(own, [1]), bumps(own, [0.5])])
    assert event_times(pulseline) == [1, 2.5 + pause]
    assert [int(row["frame"]) for row in rows_of()] == [100, 250 + 100 * pause]

    delay = save_pipeline([{"op": "add", "value": 1}, {"op": "delay", "frames": 1}], rate=100)
    assert "parts joined" in pulseline("run", delay, "in.csv", "-o", "out.csv", "--time-column").stderr
    table = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert_allclose(table[:, 0], np.r_[own, own + 2 + pause], rtol=0, atol=1e-6)
    assert np.flatnonzero(table[:, 1] == 0).tolist() == [0, 200]


def test_times_go_on_through_saved_state(pulseline):
    times = np.r_[np.arange(100), np.arange(6000, 6400)] / 100
    pipeline, x = save_pipeline([PEAKS], rate=100), bumps(times, [63])
    write_table(times[:300] + 1.7e9, x[:300])
    pulseline("run", pipeline, "in.csv", "-o", "out.csv", "--save-state", "state")
    write_table(times[300:] + 1.7e9, x[300:])
    assert event_times(pulseline, "--load-state", "state") == [63]
    assert rows_of()[0]["timestamp"] == "2023-11-14T22:14:23.000000Z"


def test_a_late_row_is_left_out_with_a_warning(pulseline):
    write_table([0, 0.01, 0.02, 0.015, 0.03, 0.04], [1, 2, 3, 9, 4, 5])
    found, warning = frames(pulseline)
    assert found.tolist() == [1, 2, 3, 4, 5] and "line 5: the time goes backwards by 0.005 s" in warning


def two_files(pulseline, fast, slow, status=0):
    """Each file's value is its time, so the two channels of the result should agree."""
    inputs = {"fast": {"channels": 1, "rate": 100}, "slow": {"channels": 1, "rate": 50}}
    nodes = [
        {"op": "average_pool", "size": 1, "stride": 2, "inputs": ["fast"]},
        {"op": "concat", "inputs": ["average_pool#1", "slow"]},
    ]
    files = [
        write_table(times.round(4), times.round(4), name)
        for name, times in [("f.csv", fast), ("s.csv", slow)]
    ]
    done = pulseline(
        "run", save_pipeline(nodes, inputs=inputs), *files, "-o", "out.csv", "--time-column", status=status
    )
    return done.stderr if status else np.loadtxt("out.csv", delimiter=",", skiprows=1).T


def test_inputs_are_aligned_by_their_times(pulseline):
    time, fast, slow = two_files(pulseline, 5 + np.arange(600) / 100, 7 + np.arange(200) / 50)
    assert_allclose(fast, 5 + time, atol=1e-5)
    assert_allclose(slow, np.maximum(7, 5 + time), atol=1e-5)


def test_a_long_gap_in_one_input_is_one_in_all(pulseline):
    slow_times = np.r_[np.arange(1500, 1600), np.arange(3000, 3500)] / 50
    time, fast, slow = two_files(pulseline, np.arange(7000) / 100, slow_times)
    for column in time, fast, slow:
        assert_allclose(column, slow_times, atol=1e-5)


def test_inputs_whose_times_never_meet_are_refused(pulseline):
    assert "--clock none" in two_files(pulseline, np.arange(50) / 100, 1000 + np.arange(50) / 50, status=2)


def write_dated(form, start, seconds):
    moments = [datetime.datetime.fromisoformat(start) + datetime.timedelta(seconds=each) for each in seconds]
    heading = "date,time" if "," in form and '"' not in form else "time"
    write_table(
        [moment.strftime(form) for moment in moments], bumps(seconds, [seconds[-20]]), heading=heading
    )


@pytest.mark.parametrize(
    ("form", "start", "timestamp"),
    [
        ("%m/%d/%Y %H:%M:%S.%f", "2024-03-01T12:00", None),
        ("%d/%m/%y %H:%M:%S.%f", "2024-03-25T12:00", None),
        ("%m/%d/%Y %H:%M:%S.%f", "2024-03-03T12:00", "2024-03-03T12:00:20.8"),
        ("%d-%m-%Y %H:%M:%S.%f", "2024-03-25T12:00", "2024-03-25T12:00:20.8"),
        ('"%-m/%-d/%Y, %-I:%M:%S.%f %p"', "2024-03-25T13:00", "2024-03-25T13:00:20.8"),
        ("%m/%d/%Y %H:%M:%S.%f", "2024-03-01T23:59:59.8", "2024-03-02T00:00:20.6"),
        ("%d/%m/%Y,%H:%M:%S.%f", "2024-03-01T23:59:59.8", "2024-03-02T00:00:20.6"),
        ("%d.%m.%Y %H:%M:%S.%f", "2024-03-01T12:00", "2024-03-01T12:00:20.8"),
        ("%-d.%-m.%y,%H:%M:%S.%f", "2024-03-01T12:00", "2024-03-01T12:00:20.8"),
        ("%Y/%-m/%-d %H:%M:%S.%f", "2024-03-01T12:00", "2024-03-01T12:00:20.8"),
    ],
)
def test_dates_are_read_in_any_order_and_stamped_only_if_it_is_plain(pulseline, form, start, timestamp):
    write_dated(form, start, np.r_[0:50, 2050:2100] / 100)
    assert event_times(pulseline) == pytest.approx([20.8])
    assert rows_of()[0].get("timestamp") == (timestamp and timestamp + "00000")


@pytest.mark.parametrize("form", ["%m/%d/%Y %H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f"])
def test_a_midnight_after_the_first_rows_is_passed_in_either_order(pulseline, form):
    write_dated(form, "2024-03-01T23:59:49", np.arange(1200) / 100)
    assert event_times(pulseline, "--strict") == pytest.approx([11.8])


@pytest.mark.parametrize("form", ["%d.%m.%Y", "%m/%d/%Y"])
def test_dates_alone_are_a_clock(pulseline, form):
    days = [1, 2, 3, *range(5, 20)]
    write_table([datetime.date(2024, 3, day).strftime(form) for day in days], days, heading="day")
    pulseline("run", identity(rate=1 / 86400), "in.csv", "-o", "out.npy")
    assert_allclose(np.load("out.npy").ravel(), np.arange(1, 20))


@pytest.mark.parametrize("rows", [50, 1100])
def test_a_pause_that_may_be_a_night_or_a_month_is_refused_with_remedies_that_work(pulseline, rows):
    seconds = np.r_[np.arange(rows) / 100, 54000 + np.arange(50) / 100]
    write_dated("%m/%d/%Y %H:%M:%S.%f", "2024-03-01T17:00", seconds)
    message = frames(pulseline, status=2)
    assert "which the month in '03/02/2024 08:00" in message and "year first" in message
    assert len(frames(pulseline, "--clock", "none")[0]) == rows + 50
    write_dated("%Y-%m-%d %H:%M:%S.%f", "2024-03-01T17:00", seconds)
    assert event_times(pulseline) == pytest.approx([54000.3])


@pytest.mark.parametrize("row", [0, 1, 7])
@pytest.mark.parametrize("time", ["1.7e308", "-1.7e308"])
def test_a_time_that_would_overflow_is_refused(pulseline, row, time):
    write_table([time if i == row else i / 100 for i in range(20)], 1)
    assert f"'{time}' is not a time like those above it" in frames(pulseline, status=2)
