"""Pipelines, rows, and what one machine makes of them."""

import math

import numpy as np
from support.pipelines import pipeline

import pulseline as pl
from pulseline.spark._live import LiveKey
from pulseline.spark._rows import Block, Notice
from pulseline.spark._runner import ChannelEvent, Event


def described(nodes, channels=1, rate=1000, **top):
    """With a stated pulse, `run` gives a stream's bits."""
    return pipeline(nodes, rate, channels, **{"pulse": 64} | top)


def load(*args, **top):
    return pl.load(described(*args, **top))


def noise(frames, channels=1, seed=0):
    return np.random.default_rng(seed).normal(size=(frames, channels)).astype(np.float32)


def weights(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32) / shape[-1]


LOWPASS = [{"op": "iir", "type": "lowpass", "order": 4, "frequency": 40}]
CENTRED = [{"op": "conv", "weights": weights(1, 1, 5), "dilation": 3, "padding": [6, 6]}]
STRIDED = [
    {"op": "conv", "weights": weights(3, 2, 7), "stride": 3, "padding": [3, 3]},
    {"op": "tanh"},
    {"op": "conv", "weights": weights(2, 3, 4), "stride": 2, "dilation": 5, "padding": [4, 11]},
]
BURSTS = [{"op": "envelope"}, {"op": "segments", "on": 1.2, "off": 1.0}]


def cut(x, rng, first=0, longest=200):
    """Blocks of random sizes."""
    blocks, at = [], 0
    while at < len(x):
        size = int(rng.integers(1, longest + 1))
        blocks.append(Block(first + at, x[at : at + size]))
        at += size
    return blocks


def with_repeats(blocks, rng):
    """With some blocks twice, and some more that overlap their neighbours; in order of their starts."""
    whole = Block(blocks[0].start, np.concatenate([block.frames for block in blocks]))
    starts = rng.integers(whole.start, whole.end, len(blocks) // 3).tolist()
    extra = [whole.between(start, start + int(rng.integers(1, 300))) for start in starts]
    return sorted([*blocks, *blocks[::4], *extra], key=lambda block: block.start)


def in_micro_batches(pipeline, policy, reorder, batches):
    """The results of a streaming key, which lives only as bytes between its batches of rows."""
    results, state = [], None
    for rows in batches:
        key = LiveKey(pipeline, policy, reorder, state)
        results += key.add(rows)
        state = key.save()
    return [*results, *LiveKey(pipeline, policy, reorder, state).flush()]


def numbered(results):
    """Each frame of the results, as its number and then its values."""
    blocks = (each for each in results if isinstance(each, Block))
    return [(block.start + i, *frame) for block in blocks for i, frame in enumerate(block.frames.tolist())]


def joined(results):
    """The result's first number and its frames, which must each come exactly once."""
    blocks = sorted((each for each in results if isinstance(each, Block)), key=lambda block: block.start)
    assert [block.start for block in blocks[1:]] == [block.end for block in blocks[:-1]]
    return blocks[0].start, np.concatenate([block.frames for block in blocks])


def flat(y):
    return y.reshape(len(y), math.prod(y.shape[1:]))


def notices(results):
    return [(each.start, each.text) for each in results if isinstance(each, Notice)]


def events(results):
    return [tuple(each) for each in results if isinstance(each, Event)]


def channel_events(results):
    return [each for each in results if isinstance(each, ChannelEvent)]
