"""What a plug-in does with blocks, rates, channels and controls."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from examples.stand_ins import NEGATION_AS_DENOISER, save_linear_amp, save_model
from plugin.bundles import make, ports_of
from plugin.host import Instance, Refused, descriptor_of
from plugin.sound import assert_later, run_result, tones
from support.command import tool
from support.paths import EXAMPLES
from support.pipelines import pipeline, save_pipeline, smoother, write
from support.signals import noise, save

AWKWARD = (1, 0, 7, 300, 1, 5000, 64, 0, 255)
GAIN = [{"op": "mul", "value": "$gain"}]


def denoiser():
    Path("models").mkdir()
    save_model(NEGATION_AS_DENOISER, "models/gtcrn.onnx")
    return shutil.copy(EXAMPLES / "denoise.json", ".")


@pytest.mark.parametrize(
    "source, rate, latency", [(lambda: smoother(rate=48000), 48000, 2), (denoiser, 16000, 511)]
)
def test_any_blocks_give_runs_bits_later_by_the_latency(pulseline, source, rate, latency):
    path = source()
    x = noise(12_000)
    plugin = Instance(make(pulseline, path, "--pulse", 256), rate)
    result = run_result(pulseline, path, x, "--pulse", 256, rate=rate)
    for blocks in [AWKWARD, (1, 2), (len(x),)]:
        assert plugin.latency == latency
        assert_later(plugin.process(x, blocks), result, latency, tolerance=0)
        plugin.restart()


def test_at_any_rate_the_latency_reported_is_the_one_measured(pulseline):
    """One frame more or less would be an error of 0.002 even at 384 kHz."""
    bundle = make(pulseline, denoiser())
    for rate in [8000, 11025, 22050, 44100, 44101, 47999.7, 48000, 96000, 384_000]:
        plugin = Instance(bundle, rate)
        x = tones(round(0.15 * rate), rate)
        latency = plugin.latency
        assert_later(plugin.process(x, AWKWARD), -x, latency, tolerance=1e-4)
        assert plugin.latency == latency and 0.031 < latency / rate < 0.045


@pytest.mark.parametrize("inner_rate", [12_000, 96_000])
def test_an_output_at_another_rate_is_brought_to_the_hosts(pulseline, inner_rate):
    plugin = Instance(make(pulseline, save_pipeline([{"op": "resample", "rate": inner_rate}], rate=48000)))
    x = tones(4000, 48000)
    assert_later(plugin.process(x, AWKWARD), x, plugin.latency, tolerance=1e-4)


def test_a_pipeline_with_no_rate_takes_the_hosts_unless_it_cannot(pulseline):
    path = save_pipeline([{"op": "iir", "type": "lowpass", "frequency": 10_000}], rate=None)
    bundle = make(pulseline, path)
    x = noise(2000)
    plugin = Instance(bundle, 44100)
    assert plugin.latency == 0
    assert_later(plugin.process(x), run_result(pulseline, path, x, rate=44100), 0)

    slow = Instance(bundle, 16000)
    wanted = run_result(pulseline, path, tones(5998, 48000).astype(np.float32))[::3]
    assert_later(slow.process(tones(2000, 16000)), wanted, slow.latency, tolerance=1e-4)


def test_a_rate_that_is_none_is_refused(pulseline, capfd):
    bundle = make(pulseline, smoother())
    for rate in [0, -48000, np.nan, np.inf, 1e300]:
        with pytest.raises(Refused):
            Instance(bundle, rate)
    assert "the host's rate is 0 Hz" in capfd.readouterr().err


def test_stereo_in_float64_in_each_others_buffers(pulseline):
    path = save_pipeline([{"op": "fir", "taps": [0.5, 0.25, -1]}], rate=48000, channels=2, dtype="float64")
    plugin = Instance(make(pulseline, path), inputs=2, outputs=2)
    x = noise(8000, 2)
    assert_later(plugin.process(x, AWKWARD, crossed=True), run_result(pulseline, path, x), plugin.latency)


def test_copies_of_a_mono_pipeline_in_each_others_buffers(pulseline):
    path = save_pipeline([{"op": "fir", "taps": [0.5, -1]}, *GAIN], rate=48000, parameters={"gain": 1})
    plugin = Instance(make(pulseline, path, "--channels", 3), inputs=3, outputs=3, controls=[2])
    x = noise(8000, 3)
    result = run_result(pulseline, path, x, "--set", "gain=2")
    assert_later(plugin.process(x, AWKWARD, crossed=True), result, 0)
    stereo = save_pipeline([{"op": "tanh"}], channels=2)
    assert (
        "it takes 2 channels" in pulseline("plugin", stereo, "-o", "q.lv2", "--channels", 4, status=2).stderr
    )


def test_a_second_input_is_a_side_chain_that_may_be_left_unconnected(pulseline):
    inputs = {"mic": {"channels": 1, "rate": 48000}, "far": {"channels": 1, "rate": 48000}}
    path = write("p.json", {"inputs": inputs, "nodes": [{"op": "sub", "inputs": ["mic", "far"]}]})
    plugin = Instance(make(pulseline, path), inputs=2)
    mic, far = (port.get("Properties", "") for port in ports_of("urn:pulseline:p")[:2])
    assert "isSideChain" in far and "connectionOptional" in far and not mic
    x = noise(6000, 2)
    np.testing.assert_array_equal(plugin.process(x, AWKWARD), x[:, :1] - x[:, 1:])
    np.testing.assert_array_equal(plugin.process(x[:, :1], AWKWARD), x[:, :1])
    refusal = pulseline("plugin", path, "-o", "q.lv2", "--pipewire", status=2).stderr
    assert "a microphone feeds only one" in refusal and not Path("q.lv2").exists()


def test_several_outputs_share_one_latency(pulseline):
    nodes = [
        {"name": "beats", "op": "peaks", "height": 0.9},
        {"name": "dry", "op": "mul", "value": 2, "inputs": ["x"]},
        {"name": "dull", "op": "resample", "rate": 16000, "inputs": ["x"]},
    ]
    path = save_pipeline(nodes, rate=48000, outputs={name: name for name in ["beats", "dry", "dull"]})
    assert "left out: 'dull'" in pulseline("plugin", path, "-o", "lv2/first.lv2").stderr
    assert [port["Symbol"] for port in ports_of("urn:pulseline:first")] == ["x", "dry", "latency"]
    plugin = Instance(make(pulseline, path, "--play", "dull", "--play", "dry"), outputs=2)
    x = tones(4000, 48000)
    assert_later(plugin.process(x, AWKWARD), x * [1, 2], plugin.latency, tolerance=1e-4)


@pytest.mark.parametrize("rate", [48000, 44100])
def test_a_control_starts_at_its_value_and_then_glides(pulseline, rate):
    bundle = make(pulseline, save_pipeline(GAIN, rate=48000, parameters={"gain": 1}))
    plugin = Instance(bundle, rate, controls=[0.25])
    ones = np.ones((2000, 1))
    np.testing.assert_allclose(plugin.process(ones)[200:], 0.25, atol=1e-4)
    plugin.controls[0] = 0.75
    heard = plugin.process(ones, (100,))[:, 0]
    line = np.interp(np.arange(2000) + 1 - plugin.latency, [0, 0.02 * rate], [0.25, 0.75])
    np.testing.assert_allclose(heard, line, atol=1e-6 if rate == 48000 else 1e-3)

    plugin.restart()
    plugin.controls[0] = 0.5
    np.testing.assert_allclose(plugin.process(ones)[200:], 0.5, atol=1e-4)


def test_a_control_stops_at_its_range_and_ignores_what_is_no_number(pulseline):
    parameters = {"gain": {"value": 0.5, "min": 0.25, "max": 2}}
    plugin = Instance(
        make(pulseline, save_pipeline(GAIN, rate=48000, parameters=parameters)), controls=[np.nan]
    )
    for value, gain in [(np.nan, 0.5), (1e30, 2), (np.nan, 2), (-5, 0.25), (np.inf, 0.25), (1, 1)]:
        plugin.controls[0] = value
        heard = plugin.process(np.ones((1000, 1)), (64,))
        assert heard[-1] == gain and np.abs(np.diff(heard[:, 0])).max() < 0.002


def test_nothing_that_is_not_finite_comes_out(pulseline):
    plugin = Instance(make(pulseline, save_pipeline([{"op": "mul", "value": 1e30}], rate=48000)))
    heard = plugin.process(np.array([[1e-30], [1e30], [np.nan], [-1e30]]))
    np.testing.assert_allclose(heard[:, 0], [1, 0, 0, 0], rtol=1e-6)


def test_after_a_fault_it_starts_again(pulseline):
    lookup = """m (float[1, T] x) => (float[1, T] y) <float[2] table = {0.25, 0.5}> {
        row = Cast<to = 7>(x)
        y = Gather(table, row)
    }"""
    save_model(lookup, "lookup.onnx")
    plugin = Instance(make(pulseline, "lookup.onnx"))
    x = np.ones((1000, 1))
    x[300] = 9
    heard = plugin.process(x, (100,))[:, 0]
    assert (
        (heard[:300] == 0.5).all() and heard[300] == 0 and (heard[400:] == 0.5).all() and plugin.latency == 0
    )


def test_instances_and_bundles_share_a_process(pulseline):
    """Their libraries are loaded with RTLD_GLOBAL, where a symbol of one could stand in for the other's."""
    gain = make(pulseline, write("gain.json", pipeline(GAIN, 48000, parameters={"gain": 1})), name="gain")
    amp = make(pulseline, save_linear_amp("amp.nam"), name="amp")
    plugins = [Instance(gain, controls=[2]), Instance(amp), Instance(gain, controls=[4]), Instance(amp)]
    assert [descriptor_of(bundle).uri for bundle in (gain, amp)] == [
        b"urn:pulseline:gain",
        b"urn:pulseline:amp",
    ]
    with pytest.raises(Refused):
        descriptor_of(gain, 1)
    x = noise(4, 1000, 1)
    heard = np.concatenate(
        [[p.process(part) for p, part in zip(plugins, parts)] for parts in np.split(x, 5, 1)], 1
    )
    amplified = {i: run_result(pulseline, "amp.nam", x[i]) for i in (1, 3)}
    for i, wanted in enumerate([2 * x[0], amplified[1], 4 * x[2], amplified[3]]):
        assert_later(heard[i], wanted, 0)


def test_the_audio_thread_neither_allocates_nor_locks(pulseline):
    source = Path(__file__).with_name("counting_host.c")
    tool("cc", source, "-o", "host", "-rdynamic", "-pthread", "-Wl,--no-as-needed", "-lstdc++", "-ldl")
    save("room.wav", noise(6000) / 50, 48000)
    pedal = [
        {"op": "model", "file": save_linear_amp("amp.nam")},
        {"op": "iir", "design": "peaking", "frequency": 1000, "q": 1, "gain": "$mid"},
        {"op": "compressor", "threshold": -20, "ratio": 4},
        {"op": "fir", "taps": "room.wav"},
        *GAIN,
    ]
    save_pipeline(pedal, "pedal.json", rate=48000, parameters={"mid": 0, "gain": 1})
    for path, controls in [("pedal.json", 2), (denoiser(), 0)]:
        bundle = make(pulseline, path, name=Path(path).stem)
        for rate in [48000, 44100]:
            counts = tool("./host", bundle / "pulseline.so", bundle, rate, 2, controls).split()
            loading, playing = np.array(counts, int).reshape(2, 2)
            assert loading.all() and not playing.any(), counts
