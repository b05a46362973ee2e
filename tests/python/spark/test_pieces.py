"""A long key's pieces against the whole of it, without Spark."""

import numpy as np
import pytest
from python.spark.signals import BURSTS, LOWPASS, STRIDED, cut, flat, joined, load, noise, notices, weights

from pulseline.spark._pieces import Piece, cutting_for, run_piece
from pulseline.spark._rows import Block, GapPolicy
from pulseline.spark._runner import run_whole


def in_pieces(pipeline, policy, frames, blocks):
    """Gives each piece the least that it is promised."""
    cutting, origin, end = cutting_for(pipeline, frames), blocks[0].start, blocks[-1].end
    results = []
    for number, own in enumerate(range(origin, end, cutting.frames)):
        low, high = own - cutting.lead, own + cutting.frames + cutting.trail
        rows = [
            block.between(min(low, block.end - 1), max(high, block.start + 1))
            for block in blocks
            if block.start - policy.longest_bridged < high and block.end + policy.longest_filled >= low
        ]
        results += run_piece(pipeline, policy, cutting, Piece(number, origin, end), rows)
    return results


def random_node(rng):
    def upto(most, least=0):
        return int(rng.integers(least, most + 1))

    pads, taps = [upto(12), upto(12)], weights(1, 1, upto(6, 1))
    nodes = [
        {
            "op": "conv",
            "weights": taps,
            "bias": [0.5],
            "stride": upto(3, 1),
            "dilation": upto(9, 1),
            "padding": pads,
        },
        {"op": "conv_transpose", "weights": taps, "bias": [0.25], "stride": upto(3, 1)},
        {"op": "max_pool", "size": upto(5, 2), "stride": upto(3, 1), "ceil_mode": bool(upto(1))},
        {"op": "average_pool", "size": 5, "stride": upto(2, 1), "padding": [upto(2), upto(2)]},
        {"op": "pad", "padding": [upto(60), upto(60)]},
        {"op": "pad", "padding": pads, "mode": ["reflect", "edge"][upto(1)]},
        {"op": "crop", "start": upto(60), "end": upto(60)},
        {"op": "delay", "frames": upto(40, 1)},
    ]
    return nodes[upto(len(nodes) - 1)]


@pytest.mark.parametrize("seed", range(10))
def test_the_pieces_of_random_chains_have_the_bits_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        nodes = [random_node(rng) for _ in range(rng.integers(1, 5))]
        pipeline, x = load(nodes), noise(int(rng.integers(3000, 4000)))
        blocks = cut(x, rng, first=int(rng.integers(100)), longest=900)
        results = in_pieces(pipeline, GapPolicy("zeros", 0), int(rng.integers(50, 900)), blocks)
        start, y = joined(results)
        assert start == joined(run_whole(pipeline, GapPolicy("zeros", 0), blocks))[0]
        np.testing.assert_array_equal(y, flat(pipeline.run(x)), str(nodes))


@pytest.mark.parametrize(
    "nodes",
    [
        [{"op": "resample", "rate": 441}],
        [{"op": "stft", "size": 64, "hop": 16}, {"op": "istft", "size": 64, "hop": 16}],
        [{"op": "fir", "taps": weights(1000)}],
        [{"op": "max_pool", "size": 3}, {"op": "fir", "taps": weights(5000)}],
    ],
)
def test_signal_ops_in_pieces(nodes):
    pipeline, x = load(nodes), noise(90_001)
    _, y = joined(in_pieces(pipeline, GapPolicy("zeros", 0), 2048, [Block(0, x)]))
    np.testing.assert_array_equal(y, pipeline.run(x))


@pytest.mark.parametrize("gap", ["bridge", "zeros", "hold"])
@pytest.mark.parametrize("frames", [6, 50, 400])
def test_gaps_are_filled_and_reported_once_wherever_the_cuts_fall(gap, frames):
    pipeline, policy, rng = load(STRIDED, 2), GapPolicy(gap, 150), np.random.default_rng(frames)
    x = noise(3000, 2)
    blocks = [block for i, block in enumerate(cut(x, rng, 7, longest=150)) if i % 3 != 1]
    results, whole = in_pieces(pipeline, policy, frames, blocks), list(run_whole(pipeline, policy, blocks))
    assert len(notices(whole)) > 10
    assert notices(results) == notices(whole)
    np.testing.assert_array_equal(joined(results)[1], joined(whole)[1])


@pytest.mark.parametrize("nodes", [LOWPASS, BURSTS, [{"op": "peaks"}], [{"op": "global_average_pool"}]])
def test_a_pipeline_that_never_forgets_is_not_cut(nodes):
    assert cutting_for(load(nodes), None) is None
