"""Small models with the inputs and outputs of the published ones."""

import shutil

import onnx
from support.paths import EXAMPLES
from support.pipelines import write

LOUDNESS_AS_SPEECH = """
vad (float[1, 576] input, float[2, 1, 128] state, int64 sr) => (float[1, 1] output, float[2, 1, 128] stateN) {
    size = Abs(input)
    output = ReduceMax<axes = [1]>(size)
    stateN = Tanh(state)
}"""
NEGATION_AS_DENOISER = """
denoise (float[1, 257, 1, 2] mix, float[2] conv_cache, float[2] tra_cache, float[2] inter_cache)
=> (float[1, 257, 1, 2] enh, float[2] conv_cache_out, float[2] tra_cache_out, float[2] inter_cache_out) {
    enh = Neg(mix)
    conv_cache_out = Tanh(conv_cache)
    tra_cache_out = Tanh(tra_cache)
    inter_cache_out = Tanh(inter_cache)
}"""


def copy_examples():
    """Into the working directory, without any models that have been downloaded for them."""
    shutil.copytree(EXAMPLES, "examples", ignore=shutil.ignore_patterns("models"))


def save_model(text, path):
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text), path)


def save_linear_amp(path):
    config = {"receptive_field": 3, "bias": True}
    amp = {"version": "0.5.4", "architecture": "Linear", "config": config, "weights": [2, -1, 0.5, 0.1]}
    return write(path, amp)
