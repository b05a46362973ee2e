"""The layers of published codecs, vocoders, denoisers and effects. Each gives its output's name."""

import numpy as np

from models.network import Network


def convnext(net: Network) -> str:
    """Vocos's backbone, 54 MB: 8 blocks of 512 channels, each 1,536 wide inside."""
    x = net.layer_norm(net.transpose(net.conv("x", 100, 512, 7), 0, 2, 1), 512)
    x = net.transpose(x, 0, 2, 1)
    for _ in range(8):
        y = net.layer_norm(net.transpose(net.conv(x, 512, 512, 7, group=512), 0, 2, 1), 512)
        y = net.linear(net.gelu(net.linear(y, 512, 1536)), 1536, 512)
        y = net.add("Mul", y, net.noise(512, scale=0.01, mean=1 / 8))
        x = net.add("Add", x, net.transpose(y, 0, 2, 1))
    return net.transpose(net.linear(net.layer_norm(net.transpose(x, 0, 2, 1), 512), 512, 1026), 0, 2, 1)


def snake_block(net: Network) -> str:
    """Three of DAC's residual units, of 32 channels, with x + sin(ax)^2 / a before each conv."""

    def snake(x: str) -> str:
        alpha = net.noise(1, 32, 1, scale=0.1, mean=1)
        wave = net.add("Pow", net.add("Sin", net.add("Mul", alpha, x)), net.constant(2))
        return net.add("Add", x, net.add("Mul", net.add("Reciprocal", alpha), wave))

    x = "x"
    for dilation in (1, 3, 9):
        x = net.add("Add", x, net.conv(snake(net.conv(snake(x), 32, 32, 7, dilation=dilation)), 32, 32, 1))
    return x


def codec_convs(net: Network) -> str:
    """EnCodec's encoder at 24 kHz as far as its LSTMs: strides of 2, 4, 5 and 8."""
    x, channels = net.conv("x", 1, 32, 7), 32
    for stride in (2, 4, 5, 8):
        y = net.conv(net.add("Elu", x), channels, channels // 2, 3)
        y = net.conv(net.add("Elu", y), channels // 2, channels, 1)
        x = net.add("Add", net.conv(x, channels, channels, 1), y)
        x = net.conv(net.add("Elu", x), channels, 2 * channels, 2 * stride, stride)
        channels *= 2
    return x


def codec_encoder(net: Network) -> str:
    """All of that encoder, 30 MB: the convs, and then two LSTMs of 512."""
    x = codec_convs(net)
    frames = net.transpose(x, 2, 0, 1)
    y = net.add("Add", net.recurrent("LSTM", net.recurrent("LSTM", frames, 512), 512), frames)
    return net.conv(net.add("Elu", net.transpose(y, 1, 2, 0)), 512, 128, 7)


def two_grus(net: Network) -> str:
    """NSNet2's shape: a dense layer, two GRUs of 400, and three more dense layers."""
    x = net.linear(net.transpose("x", 2, 0, 1), 161, 400)
    for _ in range(2):
        x = net.recurrent("GRU", x, 400, linear_before_reset=1)
    x = net.add("Relu", net.linear(net.add("Relu", net.linear(x, 400, 600)), 600, 600))
    return net.transpose(net.add("Sigmoid", net.linear(x, 600, 161)), 1, 2, 0)


def hifigan(net: Network) -> str:
    """HiFi-GAN V2's generator: from 80 mel bands and 128 channels, it upsamples by 8, 8, 2 and 2."""

    def leaky(x: str) -> str:
        return net.add("LeakyRelu", x, alpha=0.1)

    def block(x: str, channels: int, taps: int) -> str:
        for dilation in (1, 3, 5):
            y = net.conv(leaky(x), channels, channels, taps, dilation=dilation, padding="same")
            x = net.add("Add", x, net.conv(leaky(y), channels, channels, taps, padding="same"))
        return x

    x, channels = net.conv("x", 80, 128, 7, padding="same"), 128
    for stride in (8, 8, 2, 2):
        weights = net.noise(channels, channels // 2, 2 * stride, scale=(2 * channels) ** -0.5)
        channels //= 2
        bias = net.noise(channels, scale=0.1)
        x = net.add("ConvTranspose", leaky(x), weights, bias, strides=[stride], pads=[stride // 2] * 2)
        first, second, third = (block(x, channels, taps) for taps in (3, 7, 11))
        x = net.add("Div", net.add("Add", net.add("Add", first, second), third), net.constant(3))
    return net.add("Tanh", net.conv(net.add("LeakyRelu", x), channels, 1, 7, padding="same"))


COMPRESSOR_MACS_PER_SAMPLE = 21_120


def compressor(net: Network) -> str:
    """The TCN of steerable-nafx's compressor at one setting: four blocks of 32 channels, with no padding."""
    x = "x"
    for inputs, outputs, dilation in ((1, 32, 1), (32, 32, 10), (32, 32, 100), (32, 1, 1000)):
        wet = net.conv(x, inputs, outputs, 9, dilation=dilation, padding="valid")
        wet = net.add("Mul", wet, net.noise(1, outputs, 1, scale=0.1, mean=1))
        wet = net.add("Add", wet, net.noise(1, outputs, 1, scale=0.1))
        wet = net.add("PRelu", wet, net.constant([[0.25]]))
        start, end, axis = (net.constant([value], np.int64) for value in (8 * dilation - 1, -1, 2))
        x = net.add("Add", wet, net.add("Slice", net.conv(x, inputs, outputs, 1), start, end, axis))
    return x
