"""Seeded random models that index along time, in several spellings, against onnxruntime."""

import os

import numpy as np
import pytest
from config.onnx.models import END, assert_same_frames, check_against_runtime, reference, stream
from config.onnx.random_models import RandomModel
from onnx import TensorProto
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

# For a longer search: PULSELINE_SEED=1000 PULSELINE_MODELS=6000.
FIRST_SEED = int(os.environ.get("PULSELINE_SEED", "0"))
SEEDS = int(os.environ.get("PULSELINE_MODELS", "60"))


class RandomIndexing(RandomModel):
    OPSETS = (18, 19, 21)
    tolerance = 2e-5

    def next_step(self, x):
        return self.any_step_of(self.pick(RandomIndexing, RandomIndexing, RandomModel), x)

    def count(self, x):
        return self.Squeeze(self.length(x, 2))

    def numbers(self, x):
        return self.Range(0, self.count(x), 1)

    def real(self, x):
        return self.Cast(x, to=TensorProto.FLOAT)

    def filled(self, value, frames):
        return self.Expand(value, self.Concat([1, self.channels], frames, axis=0))

    def branch(self, x):
        """Another signal of the same shape, which may come later."""
        before = self.between(0, 2)
        return self.Tanh(self.conv(x, self.channels, 3, pads=[before, 2 - before]))

    def read(self, x, at):
        """x[..., at]"""
        spelling = self.between(0, 2)
        if spelling == 0:
            return self.Gather(x, at, axis=2)
        if spelling == 1:
            return self.GatherElements(x, self.filled(at, self.Shape(at)), axis=2)
        rows = self.GatherND(self.Transpose(x, perm=[2, 0, 1]), self.Unsqueeze(at, [1]))
        return self.Transpose(rows, perm=[1, 2, 0])

    def write(self, x, at, updates, reduction="none"):
        """x[..., at] = updates"""
        spelling = self.between(0, 2)
        if spelling == 0:
            return self.ScatterElements(
                x, self.filled(at, self.Shape(at)), updates, axis=2, reduction=reduction
            )
        if spelling == 1:
            axes = [0, np.arange(self.channels)[:, None], at]
            indices = self.Concat(
                *(self.Unsqueeze(self.filled(a, self.Shape(at)), [3]) for a in axes), axis=3
            )
            return self.ScatterND(x, indices, updates, reduction=reduction)
        x, updates = (self.Transpose(tensor, perm=[2, 1, 0]) for tensor in (x, updates))
        y = self.ScatterND(x, self.Unsqueeze(at, [1]), updates, reduction=reduction)
        return self.Transpose(y, perm=[2, 1, 0])

    def step_overlap_add(self, x):
        taps, hop, dilation = self.between(1, 6), self.between(1, 4), self.pick(1, 1, 2)
        size = self.Add(self.Mul(self.Sub(self.length(x, 2), [1]), [hop]), [(taps - 1) * dilation + 1])
        windows = self.conv(x, self.channels * taps)
        self.frames = (self.frames - 1) * hop - 4
        if self.between(0, 2) == 0:
            cut = self.between(0, 2)
            image = self.Concat([1], self.Sub(size, [2 * cut]), axis=0)
            folded = self.Col2Im(
                windows, image, [1, taps], strides=[1, hop], dilations=[1, dilation], pads=[0, cut, 0, cut]
            )
            return self.Squeeze(folded, [2])
        first = self.between(0, 2)
        at = self.Add(self.Unsqueeze(self.Mul(self.numbers(x), hop), [1]), np.arange(taps) * dilation + first)
        windows = self.Reshape(windows, [1, self.channels, taps, -1])
        if self.between(0, 1):
            windows = self.Transpose(windows, perm=[0, 1, 3, 2])
        else:
            at = self.Transpose(at)
        at, updates = self.Reshape(at, [-1]), self.Reshape(windows, [1, self.channels, -1])
        base = self.filled(self.pick(0.0, 0.0, 0.5), self.Add(size, [first + self.between(0, 2)]))
        total = self.write(base, at, updates, "add")
        if self.between(0, 1):
            return total
        counts = self.write(base, at, self.Expand(1.0, self.Shape(updates)), "add")
        return self.Div(total, self.Max(counts, 0.1))

    def step_sums_of_runs(self, x):
        run = self.between(2, 4)
        base = self.filled(0.0, self.Div(self.Add(self.length(x, 2), [run - 1]), [run]))
        self.frames //= run
        return self.write(base, self.Div(self.numbers(x), run), x, "add")

    def step_write_in_place(self, x):
        cut = self.between(1, 4)
        start, source, step = self.between(0, cut), self.between(0, cut), self.pick(1, 1, 2, 3)
        at = self.Slice(self.numbers(x), [start], [start - cut or END], [0], [step])
        updates = self.Slice(self.branch(x), [source], [source - cut or END], [2], [step])
        if self.between(0, 3) == 0:
            updates = self.Expand(self.noise(self.channels, 1), self.Shape(updates))
        base = self.pick(x, x, self.filled(0.0, self.length(x, 2)))
        return self.write(base, at, updates, self.pick("none", "none", "add", "mul", "max"))

    def step_write_at_an_end(self, x):
        count, gap = self.between(1, 4), self.between(0, 2)
        bounds = self.pick(([gap], [gap + count]), ([-gap - count], [-gap or END]))
        at = self.Slice(self.numbers(x), *bounds)
        updates = self.noise(1, self.channels, count)
        if self.between(0, 1):
            updates = self.Mul(self.Slice(self.pick(x, self.branch(x)), *bounds, [2]), updates)
        return self.write(x, at, updates, self.pick("none", "add", "min"))

    def step_repeat_the_end(self, x):
        count = self.between(1, 3)
        last = self.Slice(x, [-count], [END], [2])
        if self.between(0, 1):
            last = self.Sub(self.Mul(self.Slice(x, [-1], [END], [2]), 2.0), last)
        return self.Concat(self.Slice(x, [self.between(0, 1)], [END], [2]), last, axis=2)

    def step_mask_that_repeats(self, x):
        period, spelling = self.between(2, 5), self.between(0, 3)
        pattern = self.noise(1, self.channels, period, scale=1)
        phase = self.Mod(self.Add(self.numbers(x), self.between(0, 3)), period)
        if spelling == 0:
            return self.Mul(x, self.Gather(pattern, phase, axis=2))
        if spelling == 1:
            repeats = self.Add(self.Div(self.length(x, 2), [self.pick(1, period)]), [1])
            tiles = self.Tile(pattern, self.Concat([1, 1], repeats, axis=0))
            return self.Mul(x, self.Slice(tiles, [0], self.length(x, 2), [2]))
        if spelling == 2:
            at = self.Range(self.between(0, 3), self.count(x), period)
        else:
            at = self.Squeeze(self.NonZero(self.Equal(phase, 1)), [0])
        mask = self.write(self.filled(1.0, self.length(x, 2)), at, self.filled(-1.0, self.Shape(at)))
        return self.Mul(x, mask)

    def step_mask_by_length(self, x):
        stride, before = self.between(1, 3), self.between(0, 3)
        y = self.conv(x, self.channels, 3, strides=[stride], pads=[before, self.between(0, 4)])
        self.frames = (self.frames - 3) // stride
        valid = self.Add(self.Div(self.count(x), stride), self.between(-3, 1))
        left = self.Sub(valid, self.numbers(y))
        spelling = self.between(0, 3)
        if spelling == 0:
            return self.Where(self.GreaterOrEqual(self.numbers(y), valid), 0.25, y)
        if spelling == 1:
            return self.Mul(y, self.real(self.Less(self.real(self.numbers(y)), self.real(valid))))
        if spelling == 2:
            return self.Where(self.Equal(left, 1), self.Neg(y), y)
        return self.Mul(y, self.Clip(self.Div(self.real(left), float(self.between(2, 7))), 0.0, 1.0))

    def step_position_table(self, x):
        table, first, step = (
            self.noise(1, self.channels, 5000, scale=1),
            self.between(0, 3),
            self.between(1, 2),
        )
        if self.between(0, 1):
            end = self.Add(self.Mul(self.length(x, 2), [step]), [first])
            return self.Add(x, self.Slice(table, [first], end, [2], [step]))
        return self.Add(x, self.Gather(table, self.Min(self.numbers(x), self.pick(9, 4999)), axis=2))

    def step_crop_to_a_branch(self, x):
        wet = self.conv(x, self.channels, 3, dilations=[self.between(1, 3)])
        self.frames -= 6
        start = self.Neg(self.length(wet, 2))
        if self.between(0, 1):
            return self.Add(wet, self.Slice(x, start, [END], [2]))
        return self.Mul(self.Slice(x, self.Sub(start, [1]), [-1], [2]), wet)

    def step_interpolate(self, x):
        up, down = self.pick((2, 1), (3, 1), (1, 2), (1, 3), (3, 2), (2, 3), (5, 7), (9, 10))
        last = self.Sub(self.count(x), 1)
        outputs = self.real(self.Range(0, self.Div(self.Mul(self.count(x), up), down), 1))
        self.frames = self.frames * up // down
        # Float32 rounds a position of a few hundred by 3e-5, and onnxruntime's weights carry that.
        self.tolerance = 1e-4
        centre = self.pick(0.0, 0.5)
        source = self.Max(self.Sub(self.Mul(self.Add(outputs, centre), down / up), centre), 0.0)
        if self.between(0, 1):
            source = self.Min(source, self.real(last))
        below = self.Cast(self.pick(self.Floor, self.Identity)(source), to=TensorProto.INT64)
        a, b = self.read(x, below), self.read(x, self.Min(self.Add(below, 1), last))
        return self.Add(a, self.Mul(self.Sub(b, a), self.Sub(source, self.real(below))))

    def step_shift_within_the_clip(self, x):
        shifted = self.Add(self.numbers(x), self.between(-4, 4))
        at = self.Min(self.pick(self.Abs(shifted), self.Max(shifted, 0)), self.Sub(self.count(x), 1))
        return self.Sub(self.branch(x), self.read(x, at))

    def step_hold(self, x):
        run = self.between(2, 4)
        return self.Add(self.branch(x), self.read(x, self.Mul(self.Div(self.numbers(x), run), run)))


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_random_indexing(pulseline, seed):
    model = RandomIndexing(seed)
    x = model.noise(1, model.first_channels, model.first_frames, scale=1)
    check_against_runtime(pulseline, "model.onnx", x, tolerance=model.tolerance)


STEPS = [name for name in vars(RandomIndexing) if name.startswith("step_")]


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + max(1, SEEDS // 60)))
def test_clips_whose_ends_meet(pulseline, step, seed):
    class OneStep(RandomIndexing):
        taken = False

        def next_step(self, x):
            y = x if self.taken else getattr(self, step)(x)
            self.taken = True
            return y

    model = OneStep(seed)
    compared = 0
    # A slice of the first or last frames needs a clip that has them.
    for frames in (6, 7, 8) if step in ("step_write_at_an_end", "step_repeat_the_end") else (1, 2, 3, 5, 8):
        x = model.noise(1, model.first_channels, frames, scale=1)
        try:
            wanted = reference("model.onnx", x=x)[0]
        except (runtime.Fail, runtime.InvalidArgument, runtime.RuntimeException):
            continue
        assert_same_frames(stream(pulseline, "model.onnx", x[0].T, "--pulse", 2), wanted[0].T)
        compared += 1
    assert compared > 0
