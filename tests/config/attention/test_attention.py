"""What attention promises beyond its numbers, and the spellings that PyTorch does not write."""

import json

import numpy as np
import pytest
from config.attention.layers import WIDTH, attend, band, causal, clip, frame_numbers, model_of, stack
from config.onnx.models import assert_same_frames, check_against_runtime, reference, stream
from onnx import TensorProto
from pulse.state.state_files import Saved
from support.pipelines import save_pipeline


def check(pulseline, path, frames=23, flags=()):
    check_against_runtime(pulseline, path, clip(frames), axis_in=1, axis_out=1, flags=flags)


def inspect(pulseline, path, *flags):
    report = json.loads(pulseline("inspect", path, "--json", *flags).stdout)
    return report, [node["attention"] for node in report["nodes"] if "attention" in node]


@pytest.mark.parametrize(
    ("reach", "layer", "lookahead"),
    [
        ({"back": 5}, (5, 0, 1), 0),
        ({"back": 5, "ahead": 2}, (5, 2, 1), 6),
        ({"back": 2, "chunk": 4}, (8, 0, 4), 3),
        ({"back": 0, "ahead": 1, "chunk": 4}, (0, 4, 4), 15),
    ],
)
def test_three_layers_wait_no_longer_than_their_bands_ask(pulseline, reach, layer, lookahead):
    path = model_of(stack(3, **reach))
    report, layers = inspect(pulseline, path)
    assert [(found["before"], found["after"], found["chunk"]) for found in layers] == 3 * [layer]
    assert all(found["cache_bytes"] >= (sum(layer) - 1) * 2 * WIDTH * 4 for found in layers)
    assert report["outputs"][0]["lookahead"] == lookahead
    assert f"{layer[0]} before, {layer[1]} after" in pulseline("inspect", path).stdout
    check(pulseline, path)


@pytest.mark.parametrize(
    "reach", [{"back": 2, "chunk": 3}, {"back": 3, "ahead": 2}, {"back": 1, "ahead": 1, "chunk": 2}]
)
def test_a_saved_stream_resumes_bit_for_bit(pulseline, reach):
    path, x = model_of(stack(4, **reach)), clip(60)[0]
    whole = stream(pulseline, path, x, "--pulse", 4)
    for cut in (5, 37):
        first = stream(pulseline, path, x[:cut], "--pulse", 4, "--save-state", "state")
        second = stream(pulseline, path, x[cut:], "--pulse", 4, "--load-state", "state")
        assert np.concatenate([first, second]).tobytes() == whole.tobytes()
        for pulse in (1, 9):
            assert_same_frames(
                stream(pulseline, path, x[cut:], "--pulse", pulse, "--load-state", "state"), second
            )


@pytest.mark.parametrize("reach", [{"back": 3, "ahead": 2}, {"back": 1, "chunk": 8}])
def test_a_restore_of_twelve_layers_has_no_input_to_run_them_over(pulseline, reach):
    def saved_bytes(layers):
        stream(pulseline, model_of(stack(layers, **reach)), clip(61)[0], "--save-state", "state")
        return {name: len(record.frames) for name, record in Saved.read("state").records.items()}

    deep = saved_bytes(12)
    # The last frame is kept in any case, to stand in for a NaN.
    assert deep[b"input/x"] == WIDTH * 4
    assert max(deep.values()) == max(saved_bytes(1).values())


def test_all_of_the_past_is_exact_up_to_its_bound_and_then_stops(pulseline):
    path = model_of(causal)
    check(pulseline, path, frames=23, flags=("--max-frames", 23))
    assert "--max-frames" in pulseline("run", path, "in.npy", "-o", "out.npy", status=2).stderr
    said = pulseline("run", path, "in.npy", "-o", "out.npy", "--max-frames", 22, status=1).stderr
    assert "longer than the 22 frames" in said


def louder_frames(m, x):
    return m.Greater(m.Transpose(m.ReduceMax(x, [2]), perm=[0, 2, 1]), 0.0)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda m, x: attend(m, x, None), "far future"),
        (lambda m, x: attend(m, x, band(m, x, 4), fill=-30.0), "above -1000"),
        (lambda m, x: attend(m, x, m.Or(band(m, x, 4), louder_frames(m, x))), "depends on the signal"),
        (lambda m, x: attend(m, x, m.Or(band(m, x, 4), m.Equal(frame_numbers(m, x), 0))), "global token"),
        (lambda m, x: attend(m, x, band(m, x, 4, ahead=-1), fill=-1e9), "from itself"),
    ],
)
def test_what_is_no_band_is_refused_and_runs_in_a_window(pulseline, build, words):
    path, x = model_of(build), clip(12)
    said = pulseline("inspect", path, status=2).stderr
    assert words in said and "--window" in said
    assert_same_frames(stream(pulseline, path, x[0], "--window", 12), reference(path, x=x)[0])


def test_the_stored_mask_of_a_fixed_length_goes_on_for_ever(pulseline):
    chunks = np.arange(24) // 3
    distance = chunks[:, None] - chunks
    stored = model_of(lambda m, x: attend(m, x, (distance >= 0) & (distance <= 2)), frames=24)
    found = stream(pulseline, stored, clip(50)[0], "--axis", 1)
    free = model_of(lambda m, x: attend(m, x, band(m, x, 2, chunk=3)))
    assert_same_frames(found, reference(free, x=clip(50))[0][0])


def test_rotary_positions_are_as_accurate_after_a_million_frames(pulseline):
    def build(m, x):
        angles = m.Mul(m.Unsqueeze(m.Cast(frame_numbers(m, x), to=TensorProto.FLOAT), [1]), 4 * [0.9371])
        cosine, sine = (m.Unsqueeze(f(angles), [0]) for f in (m.Cos, m.Sin))
        return attend(m, x, band(m, x, 2), rotate=lambda y: m.RotaryEmbedding(y, cosine, sine, num_heads=1))

    path, lap = model_of(build, opset=23), 4 * clip(16)
    found = stream(pulseline, path, np.tile(lap[0], (2**16, 1)), "--pulse", 1024)
    # Scores depend on distance alone, so every lap but the first is the same.
    assert_same_frames(found[-16:], reference(path, x=np.tile(lap, (1, 2, 1)))[0][0, 16:], tolerance=5e-5)


def test_the_attention_op_caches_only_its_heads_of_keys(pulseline):
    def build(m, x):
        queries, keys, values = (m.MatMul(x, m.noise(WIDTH, size)) for size in (24, 8, 6))
        return m.Attention(
            queries, keys, values, band(m, x, 4, 1), q_num_heads=6, kv_num_heads=2, softcap=1.5
        )

    path = model_of(build, opset=23)
    check(pulseline, path)
    assert [(layer["heads"], layer["key_heads"]) for layer in inspect(pulseline, path)[1]] == [(6, 2)]


def test_attention_to_a_constant_is_framewise(pulseline):
    path = model_of(
        lambda m, x: m.Attention(
            x, m.noise(1, 5, WIDTH), m.noise(1, 5, WIDTH), q_num_heads=2, kv_num_heads=2
        ),
        opset=23,
    )
    check(pulseline, path)
    assert inspect(pulseline, path)[1] == []


def test_a_table_of_positions_bounds_the_stream(pulseline):
    path = model_of(lambda m, x: m.Add(x, m.Slice(m.noise(30, WIDTH), [0], m.length(x, 1), [0])))
    check(pulseline, path, frames=30)
    np.save("in.npy", clip(31)[0])
    assert "table of 30 positions" in pulseline("run", path, "in.npy", "-o", "out.npy", status=1).stderr


def test_the_op_of_a_pipeline_file_follows_its_definition(pulseline):
    x, bias = clip(14)[0], np.linspace(-1, 1, 18).reshape(2, 9)
    node = {"op": "attention", "inputs": ["x", "x", "x"], "heads": 2, "before": 3, "after": 1, "chunk": 3}
    path = save_pipeline([node | {"cap": 2, "bias": bias.tolist()}], inputs={"x": {"channels": WIDTH}})
    wanted = np.empty((14, 2, 4))
    for t, head in np.ndindex(14, 2):
        keys = np.arange(max(t - t % 3 - 3, 0), min(t - t % 3 + 4, 14))
        own = x.reshape(14, 2, 4)[:, head]
        weights = np.exp(2 * np.tanh(own[keys] @ own[t] / 4) + bias[head, keys - t + 5])
        wanted[t, head] = weights @ own[keys] / weights.sum()
    assert_same_frames(stream(pulseline, path, x), wanted)
