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
    "blank rows": "\na,b\n\n0.5,4\n\n  \n-1.25,0.001\n30,-2\n,\n\n",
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
        ("a,b\n1.5,2\n3,4\n5\n", [], ["line 4, column 2", "empty"]),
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
        ("time,a\nn/a,1\n0.01,2\n0.02,1\n", [], ["line 2, column 1", "not a time"]),
        ("time\n0\n1\n", [], ["no column but its times"]),
        ("some\nprose\n", [], ["no row of numbers"]),
        ("", [], ["empty"]),
        ("a,b\n1,2\n".encode("utf-16"), [], ["UTF-16", "--encoding"]),
        ("U (µV)\n1\n2\n".encode("cp1252"), [], ["line 1", "not UTF-8", "--encoding"]),
        ("a\n1\n", ["--encoding", "runes"], ["no encoding 'runes'"]),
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


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_another_encoding_is_read_once_it_is_named(pulseline, encoding):
    text = "Time (µs);a (°C);b\r\n0;0,5;4\r\n10000;-1,25;0,001\r\n20000;30;-2\r\n"
    assert read(pulseline, text.encode(encoding), "--encoding", encoding.replace("-be", "be")) == ""
    assert_array_equal(np.load("out.npy"), VALUES)


@pytest.mark.parametrize(
    "tail", ["0.2", "0.20,7.", "0.20,7.5,1.", "0.20,7.5,-", '0.20,"7', '"0.2', "0.20,7\0\0\0"]
)
def test_a_torn_last_line_costs_only_itself(pulseline, tail):
    text = "time,a,b\n" + "".join(f"{i / 100},{i % 3},{i % 2:.3f}\n" for i in range(20)) + tail
    assert "line 22: the last line is cut short" in read(pulseline, text)
    assert np.load("out.npy").tolist() == [[i % 3, i % 2] for i in range(20)]
    assert "line 22" in read(pulseline, text, "--strict", status=2)


SIGNALS = noise(12, 2).round(3)


def export(header, cells):
    """A table of SIGNALS, in which `cells` lays out a row."""
    return header + "".join(
        cells.format(a=a, b=b, i=i, t=i / 100, wraps=(i + 4) % 8, ms=10 * i) + "\n"
        for i, (a, b) in enumerate(SIGNALS)
    )


@pytest.mark.parametrize(
    "text",
    [
        export("X,CH1,CH2,\nSecond,Volt,Volt,\n", "{t:e},{a},{b},"),
        export("X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-3,1e-2,\n", "{i},{a},{b},"),
        export(
            "%Rate = 100 Hz\nSample Index, Channel 0, Channel 1, Timestamp\n",
            "{wraps}, {a}, {b}, 16000000{ms:05}",
        ),
        export("Model,X1,\nTime,12:00,3\nTIME,CH1,CH2\n", "{t},{a},{b}"),
        export(",a,b\n", "1{ms:03},{a},{b}"),
        export("#,t,RR (ms)\n", "{i},{a},{b}"),
        export("Date;Time;speed (m/s);count\n", "01.03.2024;10:00:{t:05.2f};{a};{b}"),
    ],
    ids=["unit", "settings beside", "counter", "settings above", "index", "no clocks", "date and time"],
)
def test_clocks_and_counters_are_no_channels(pulseline, text):
    assert read(pulseline, text, channels=1) == ""
    assert_array_equal(np.load("out.npy"), SIGNALS)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (export("", "{t},{a},{b}"), "column 1"),
        (export("X_Value\ta\tb\tComment\n", "{t}\t{a}\t{b}"), "column 1 ('X_Value')"),
        (export("time,b\n", "{a},{b}"), "column 1 ('time')"),
        (export("", "10:00:{t:06.3f} -> {a},{b}"), "line 1, column 1"),
        (export("", "x:{a},{b}"), "line 1, column 1"),
    ],
)
def test_a_column_whose_role_is_unclear_is_refused(pulseline, text, place):
    message = read(pulseline, text, channels=1, status=2)
    assert place in message and "--columns" in message


def test_the_remedy_for_an_unnamed_clock_works(pulseline):
    read(pulseline, export("", "{ms},{a},{b}") + "130,1,1\n", "--columns", "2,3", "--clock", "1")
    assert len(np.load("out.npy")) == 14


def test_channels_are_bound_by_name_and_labels_reach_the_header(pulseline):
    pipeline = save_pipeline([{"op": "mul", "value": 1}], inputs={"x": {"channels": ["roll", "pitch"]}})
    for text in "battery,PITCH (deg),Roll\n90,2,1\n", "1,2\n":
        assert pulseline("run", pipeline, "-", "-o", "-", stdin=text).stdout == "roll,pitch\n1,2\n"
    message = pulseline("run", pipeline, "-", "-o", "-", stdin="a,b\n2,1\n", status=2).stderr
    assert "a channel 'roll'" in message and "--columns" in message
    assert pulseline("run", pipeline, "-", "-o", "-", "--columns", "b,a", stdin="a,b\n2,1\n").stdout.endswith(
        "\n1,2\n"
    )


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
