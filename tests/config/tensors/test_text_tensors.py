"""Taps as people type them, and as their tools save them."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pipelines import save_pipeline

TAPS = [[0.5], [-0.25], [2], [0.125]]
STEREO = [[0.5, 1], [-0.25, 2], [2, 3], [0.125, 4]]


def apply(pulseline, text, status=0):
    Path("taps.CSV").write_bytes(text.encode())
    np.save("in.npy", np.eye(4, 1))
    pipeline = save_pipeline([{"op": "fir", "taps": "taps.CSV"}])
    return pulseline("run", pipeline, "in.npy", "-o", "out.npy", status=status)


@pytest.mark.parametrize(
    ("text", "taps"),
    [
        ("0.5\n-0.25\n2\n1.25e-1\n", TAPS),
        ("\ufeff+.5\r\n-.25\r\n\r\n2.\r\n1.25E-01", TAPS),
        ("0.5,-0.25,2,0.125", TAPS),
        ("[ 0.5  -0.25  2.  0.125]", TAPS),
        ("{\n  0.5, -0.25, 2, // three\n  0.125\n};", TAPS),
        ("% MATLAB\n* REW\n# NumPy\nLeft gain\n0.5\n-0.25\n2\n0.125", TAPS),
        (",0\n0,0.5\n1,-0.25\n2,2\n3,0.125", TAPS),
        ("time;h\n0;0,5\n0,001;-0,25\n0,002;2\n0,003;0,125", TAPS),
        ('"0,5"\n"-0,25"\n2\n"0,125"', TAPS),
        ("left,right\n0.5,1\n-0.25,2\n2,3\n0.125,4", STEREO),
        ("0,5\t1\n-0,25\t2\n2\t3\n0,125\t4", STEREO),
        ("[[0.5, 1],\n [-0.25, 2],\n [2, 3],\n [0.125, 4]]", STEREO),
    ],
)
def test_taps_are_read_from_text(pulseline, text, taps):
    apply(pulseline, text)
    assert_array_equal(np.load("out.npy"), taps)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing", "no numbers"),
        ("0.5\r\n0.2x\r\n", "line 2: '0.2x'"),
        ("\u22120.5\n0.25", "line 1"),
        ("0.5 1\n0.25\n", "line 2"),
        ("0.5\n0.25 1\n", "line 2"),
        ("0,5\n0,25\n", "one number or two"),
        ("0 0.5\n1 0.25\n2 0.125", "row numbers"),
        ("0\0.\x005\0", "UTF-8"),
    ],
)
def test_unclear_text_is_refused_with_the_cause(pulseline, text, cause):
    message = apply(pulseline, text, status=2).stderr
    assert "taps.CSV" in message and cause in message
