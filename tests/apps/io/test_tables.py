"""CSV and its kin, as people really save them."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pipelines import identity, save_pipeline
from support.signals import files, noise, save

VALUES = np.float32([[0.5, 4], [-1.25, 0.001], [30, -2]])

DIALECTS = {
    "clean": "a,b\n0.5,4\n-1.25,0.001\n30,-2\n",
    "no header": "0.5,4\n-1.25,0.001\n30,-2\n",
    "no last newline": "a,b\n0.5,4\n-1.25,0.001\n30,-2",
    "BOM": "\ufeff0.5,4\n-1.25,0.001\n30,-2\n",
    "CRLF": "a,b\r\n0.5,4\r\n-1.25,0.001\r\n30,-2\r\n",
    "CR": "a,b\r0.5,4\r-1.25,0.001\r30,-2\r",
    "tabs": "a\tb\n0.5\t4\n-1.25\t0.001\n30\t-2\n",
    "tabs and decimal commas": "a\tb\n0,5\t4\n-1,25\t0,001\n30\t-2\n",
    "semicolons and decimal commas": "sep=;\na;b\n0,5;4\n-1,25;0,001\n30;-2\n",
    "quoted decimal commas": '"a","b"\n"0,5",4\n"-1,25","0,001"\n30,-2\n',
    "runs of spaces": "# a b\n   0.5      4\n -1.25  0.001\n    30     -2\n",
    "title": 'Bench 3, run "A", 2024\nRate,100\n\na,b\n0.5,4\n-1.25,0.001\n30,-2\n',
    "padded title": "Readings;\n;\n0,5;4\n-1,25;0,001\n30;-2\n",
    "units under the header": "time,a,b\ns,mV,-\n0,0.5,4\n0.01,-1.25,0.001\n0.02,30,-2\n",
    "blank rows": "\na,b\n\n0.5,4\n,\n  \n-1.25,0.001\n30,-2\n\n\n",
    "comments": "# rig 2\na,b\n0.5,4\n# paused\n-1.25,0.001\n30,-2\n",
    "spaces": " a , b \n 0.5 , 4\n-1.25,\u00a00.001 \n30, -2\n",
    "spellings": "a,b\n.5,+4\n\u22121.25,1E-03\n3e1,-2.\n",
    "trailing delimiters": "a,b,\n0.5,4,\n-1.25,0.001,\n30,-2,\n",
    "blank margin": ",a,b\n,0.5,4\n,-1.25,0.001\n,30,-2\n",
    "pandas index": ",0,1\n0,0.5,4\n1,-1.25,0.001\n2,30,-2\n",
    "time last": "a,b,Time (ms)\n0.5,4,0\n-1.25,0.001,11\n30,-2,19\n",
    "nanoseconds": "timestamp,a,b\n1700000000000000000,0.5,4\n1700000000010000000,-1.25,0.001\n"
    "1700000000020000000,30,-2\n",
    "ISO times": "2024-02-29T23:59:59.99Z,0.5,4\n2024-03-01T00:00:00Z,-1.25,0.001\n"
    "2024-03-01T00:00:00.01Z,30,-2\n",
}


def read(pulseline, text, *flags, channels=2, status=0):
    """Runs a table through a pipeline that changes nothing, and returns the messages."""
    Path("in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    pipeline = identity(channels=channels, rate=100)
    return pulseline("run", pipeline, "in.csv", "-o", "out.npy", *flags, status=status).stderr


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_frames(pulseline, dialect):
    assert read(pulseline, DIALECTS[dialect]) == ""
    assert_array_equal(np.load("out.npy"), VALUES)
    pulseline("run", identity(channels=2, rate=100), "-", "-o", "piped.npy", stdin=DIALECTS[dialect])
    assert_array_equal(np.load("piped.npy"), VALUES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("level\n1,5\n-0,25\n", [[1.5], [-0.25]]),
        ("1,5\n2,05\n", [[1.5], [2.05]]),
        ("1,5\n2\n3,5\n", [[1.5], [2], [3.5]]),
        ("a,b\n1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("1,5\n2,-25\n", [[1, 5], [2, -25]]),
        ("T\n21.5\n", [[21.5]]),
    ],
)
def test_a_mono_pipeline_tells_one_column_from_two(pulseline, text, expected):
    assert read(pulseline, text, channels=1) == ""
    assert_array_equal(np.load("out.npy"), np.float32(expected))


@pytest.mark.parametrize(
    "flags", [["--columns", "b,a"], ["--columns", "4,2"], ["--columns", "B", "--columns", "2"]]
)
def test_columns_are_chosen_by_name_or_number(pulseline, flags):
    read(pulseline, 'time,a,note,b\n0,1,"left, then\nright",2\n0.01,3,,4\n', *flags)
    assert np.load("out.npy").tolist() == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("a,b\r\n1,2\r\n\r\n3,\r\n5,6\r\n", [], ["line 4, column 2 ('b')", "empty"]),
        ("a,b\n,2.5\n3.5,4\n5,6\n", [], ["line 2, column 1", "empty"]),
        ("a,b\n1.5,2\n3,4\n5", [], ["line 4, column 2", "empty"]),
        ("a,b\n1,\n3,\n", [], ["line 2, column 2", "empty"]),
        ("oops,2.5\n3.5,4\n5,6\n", [], ["line 1, column 1", "'oops' is not a number"]),
        ("a\nN/A\n1\n2\n", [], ["line 2, column 1", "'N/A'"]),
        ("a,b\n1,2\n#REF!,4\n5,6\n", [], ["line 3, column 1", "'#REF!'"]),
        ("a,b\n1,N\n2,V\n", ["--columns", "b"], ["line 2, column 2 ('b')", "'N' is not a number"]),
        ('a\n""\n1\n2\n', [], ["line 2, column 1", "empty"]),
        ("a,b\n1,2\n3,4,5\n6,7\n", [], ["line 3, column 3", "longer"]),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n', ["--columns", "a"], ["line 3", "quote"]),
        ("a;b\n1,5;2\n1.234;3\n", [], ["line 3, column 1", "'1.234'", "thousands"]),
        ("a\tb\n1,234\t2\n5\t6\n", [], ["line 2, column 1", "decimals or thousands"]),
        ("1,5\n2,25\n", [], ["line 1", "'1,5'", "decimal comma", "--columns 1,2"]),
        ("left,right\n1,2\n", ["--columns", "rigth"], ["no column 'rigth'", "did you mean 'right'"]),
        ("1,2\n", ["--columns", "0"], ["no column '0'", "from 1 to 2"]),
        ("a,a\n1,2\n", ["--columns", "a"], ["several columns", "number"]),
        ("time\n0\n1\n", [], ["no column but its times"]),
        ("some\nprose\n", [], ["no row of numbers"]),
        ("", [], ["empty"]),
        ("a,b\n1,2\n".encode("utf-16"), [], ["UTF-16", "UTF-8"]),
    ],
)
def test_a_bad_table_is_refused_with_the_place_and_the_cause(pulseline, text, flags, expected):
    message = read(pulseline, text, *flags, channels=1, status=2)
    for part in ["in.csv", *expected]:
        assert part in message
    assert "out.npy" not in files()


@pytest.mark.parametrize("heading", ["PM2.5", "lead 2", "Größe (µV)"])
def test_a_heading_may_hold_digits(pulseline, heading):
    assert read(pulseline, f"{heading}\n2\n3\n", channels=1) == ""


@pytest.mark.parametrize(
    ("text", "warning", "frames"),
    [
        ("0,1\n0.5,1.5\n", "line 1 was read as a frame", [[0, 1], [0.5, 1.5]]),
        ("level\n0.5 V\n2\n3\n", "line 2 ('0.5 V') was read as part of the header", [[2], [3]]),
        ("about 0.5\n2\n3\n", "line 1 ('about 0.5') was read as part of the header", [[2], [3]]),
        ("\uff15\n2\n3\n", "line 1 ('\uff15') was read as part of the header", [[2], [3]]),
        ("level,state\n1,on\n2,\n", "column 2 ('state') holds text, and was left out", [[1], [2]]),
    ],
)
def test_a_guess_comes_with_a_warning(pulseline, text, warning, frames):
    assert warning in read(pulseline, text, channels=1)
    assert np.load("out.npy").tolist() == frames


def timed(times, heading="time"):
    return f"{heading},a,b\n" + "".join(f"{time},1,2\n" for time in times)


def test_jitter_is_no_fault(pulseline):
    times = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.49, 10_000)) / 100
    assert read(pulseline, timed(times), "--strict") == ""
    assert len(np.load("out.npy")) == 10_000


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (timed([0, 0.01, 0.026, 0.036, 0.1]), ["line 4", "jumps by 0.016 s", "2 uneven steps"]),
        (timed([0, 10, 20, 15, 25], "t_ms"), ["line 5", "backwards by 0.005 s", "1 uneven step"]),
        (timed([0, 900_000, 910_000, 920_000]), ["line 3", "jumps by 0.9 s"]),
        (timed(["10:00:00.00", "10:00:00.01", "10:00:01"]), ["line 4", "jumps by 0.99 s"]),
        (timed(np.arange(100) / 400), ["about 400 Hz", "100 Hz"]),
    ],
    ids=["gaps", "backwards", "no unit", "clock", "too fast"],
)
def test_uneven_times_give_one_warning_or_a_strict_error(pulseline, text, expected):
    [error] = read(pulseline, text, "--strict", status=2).splitlines()
    assert "out.npy" not in files()
    [warning] = read(pulseline, text).splitlines()
    assert len(np.load("out.npy")) == text.count("\n") - 1
    for part in expected:
        assert part in warning and part in error


def test_nan_in_a_table_is_a_bad_sample(pulseline):
    assert "3 samples are NaN or infinite" in read(pulseline, "a,b\nNaN,1\n-inf,1e999\n")
    assert np.load("out.npy").tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_a_written_table_reads_back_to_the_same_bits(pulseline, name, delimiter):
    x = save("in.npy", noise(20_000, 3, 2) ** 5)
    pipeline = identity(inputs={"x": {"shape": [3, 2]}})
    pulseline("run", pipeline, "in.npy", "-o", name)
    assert_array_equal(np.loadtxt(name, np.float32, delimiter=delimiter, skiprows=1), x.reshape(-1, 6))
    pulseline("run", pipeline, name, "-o", "back.npy")
    assert_array_equal(np.load("back.npy"), x)


@pytest.mark.parametrize(("output", "heading"), [("=1+1", "'=1+1"), ('a,"b"', 'a,"b"'), ("17", "17_0")])
def test_an_outputs_name_stays_text(pulseline, output, heading):
    save("in.npy", np.float32([1]))
    pipeline = save_pipeline([{"name": "y", "op": "relu"}], outputs={output: "y"})
    pulseline("run", pipeline, "in.npy", "-o", "out.csv")
    assert list(csv.reader(Path("out.csv").read_text().splitlines())) == [[heading], ["1"]]
