"""Seeded random whole-clip models."""

from config.onnx.models import END, Model


class RandomModel(Model):
    """Grows a chain of [1, channels, time] tensors. Each method is a step: it returns a new one."""

    OPSETS = (13, 17, 19, 21)

    def __init__(self, seed):
        super().__init__(seed, opset=self.OPSETS[seed % len(self.OPSETS)])
        self.channels = self.between(1, 4)
        self.first_channels = self.channels
        # At least this many frames are left, so that onnxruntime accepts every op.
        self.frames = self.first_frames = self.between(50, 90)
        x = self.input(["batch", self.channels, "time"])
        for _ in range(self.between(2, 6)):
            if 16 <= self.frames <= 400:
                x = self.next_step(x)
        self.save(x)

    def any_step_of(self, kind, x):
        steps = [name for name in vars(kind) if name.startswith("step_")]
        return getattr(self, self.random.choice(steps))(x)

    def next_step(self, x):
        return self.any_step_of(RandomModel, x)

    def between(self, least, most):
        return int(self.random.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def conv(self, x, out, taps=1, **attributes):
        return self.Conv(
            x,
            self.noise(out, self.channels // attributes.get("group", 1), taps),
            self.noise(out),
            **attributes,
        )

    def step_conv(self, x):
        taps, stride, dilation = self.between(1, 4), self.between(1, 3), self.between(1, 3)
        group = self.pick(1, self.channels)
        out = group * self.between(1, 9 // group + 1)
        x = self.conv(
            x,
            out,
            taps,
            strides=[stride],
            dilations=[dilation],
            group=group,
            pads=[self.between(0, 4), self.between(0, 4)],
        )
        self.channels, self.frames = out, (self.frames - 9) // stride
        return self.pick(self.Tanh, self.LeakyRelu, self.Elu, self.Identity)(x)

    def step_transposed(self, x):
        stride, out = self.between(1, 4), self.between(1, 5)
        x = self.ConvTranspose(
            x,
            self.noise(self.channels, out, self.between(1, 6)),
            self.noise(out),
            strides=[stride],
            dilations=[self.between(1, 2)],
            pads=[self.between(0, 2), self.between(0, 2)],
            output_padding=[self.between(0, stride - 1)],
        )
        self.channels, self.frames = out, (self.frames - 1) * stride - 3
        return x

    def step_pool(self, x):
        taps, stride = self.between(2, 4), self.between(1, 3)
        settings = {
            "kernel_shape": [taps],
            "strides": [stride],
            "pads": [self.between(0, taps - 1), self.between(0, taps - 1)],
        }
        self.frames = (self.frames - 4) // stride
        if self.between(0, 1):
            return self.MaxPool(x, ceil_mode=self.between(0, 1), **settings)
        return self.AveragePool(x, count_include_pad=self.between(0, 1), **settings)

    def step_pad(self, x):
        mode = self.pick("constant", "reflect", "edge")
        least = -3 if mode == "constant" else 0
        self.frames -= 6
        return self.Pad(x, [0, 0, self.between(least, 5), 0, 0, self.between(least, 5)], 0.25, mode=mode)

    def step_slice(self, x):
        step = self.between(1, 2)
        self.frames = (self.frames - 7) // step
        return self.Slice(x, [self.between(0, 4)], [self.pick(END, -1, -3)], [self.pick(2, -1)], [step])

    def step_cropped_skip(self, x):
        wet = self.conv(x, self.channels, 3, dilations=[self.between(1, 3)])
        start = self.Div(self.Sub(self.length(x, 2), self.length(wet, 2)), [self.pick(1, 2)])
        self.frames -= 6
        return self.Add(wet, self.Slice(x, start, self.Add(start, self.length(wet, 2)), [2]))

    def step_gate(self, x):
        a, b = self.Split(
            self.conv(x, 2 * self.channels, 3, auto_pad="SAME_LOWER"), [self.channels] * 2, axis=1, outputs=2
        )
        return self.Mul(self.Tanh(a), self.Sigmoid(b))

    def step_folded_batch(self, x):
        out = self.between(2, 6)
        rows = self.Reshape(self.Transpose(x, perm=[0, 2, 1]), [-1, self.channels])
        rows = self.Softmax(self.Gemm(rows, self.noise(out, self.channels), self.noise(out), transB=1))
        self.channels = out
        return self.Transpose(
            self.Reshape(rows, self.Concat([1], self.length(x, 2), [-1], axis=0)), perm=[0, 2, 1]
        )

    def step_recurrent(self, x):
        op, gates = self.pick((self.RNN, 1), (self.GRU, 3), (self.LSTM, 4))
        size = self.between(1, 10)
        attributes = {"linear_before_reset": self.between(0, 1)} if gates == 3 else {}
        weights = [self.noise(1, gates * size, n, scale=0.5) for n in (self.channels, size)]
        y = op(
            self.Transpose(x, perm=[2, 0, 1]),
            *weights,
            self.noise(1, 2 * gates * size, scale=0.5),
            "",
            self.noise(1, 1, size),
            hidden_size=size,
            **attributes,
        )
        self.channels = size
        return self.Transpose(self.Squeeze(y, [1]), perm=[1, 2, 0])

    def step_resize(self, x):
        scale = self.pick(2, 3, 4, 0.5, 1.5, 0.75)
        self.frames = int(self.frames * scale)
        return self.Resize(
            x,
            "",
            [1.0, 1.0, scale],
            mode=self.pick("nearest", "linear"),
            nearest_mode=self.pick("floor", "round_prefer_floor"),
            coordinate_transformation_mode=self.pick("half_pixel", "asymmetric", "pytorch_half_pixel"),
        )

    def step_sub_pixel(self, x):
        factor = self.between(2, 3)
        parts = self.Reshape(self.conv(x, self.channels * factor), [0, self.channels, factor, -1])
        self.frames *= factor
        return self.Reshape(self.Transpose(parts, perm=[0, 1, 3, 2]), [0, self.channels, -1])

    def step_pad_and_group(self, x):
        size = self.between(2, 4)
        missing = self.Mod(self.Neg(self.length(x, 2)), [size])
        padded = self.Pad(x, self.Concat([0] * 5, missing, axis=0))
        groups = self.Reshape(padded, [1, self.channels, -1, size])
        mixed = self.Reshape(self.MatMul(groups, self.noise(size, size)), [1, self.channels, -1])
        return self.Add(self.Slice(mixed, [0], self.length(x, 2), [2]), x)

    def step_image(self, x):
        image = self.Conv(self.Unsqueeze(x, [1]), self.noise(3, 1, 3, 2), pads=[1, 1, 1, 0])
        self.channels *= 3
        return (
            self.Reshape(self.Relu(image), [0, self.channels, -1])
            if self.channels < 30
            else self.shrink(image)
        )

    def shrink(self, image):
        self.channels //= 3
        return self.ReduceSum(image, [1], keepdims=0)

    def step_running_sum(self, x):
        return self.Mul(self.CumSum(x, 2, exclusive=self.between(0, 1)), 0.1)
