import json
from pathlib import Path

import numpy as np
from support.pipelines import identity, save_pipeline
from support.signals import load_wav, save

import pulseline as pl


def tone(rate):
    return np.sin(2 * np.pi * 440 * np.arange(rate) / rate).astype(np.float32)[:, None]


def assert_is_the_tone(name):
    rate, samples = load_wav(name)
    assert (rate, len(samples)) == (8000, 8000)
    np.testing.assert_allclose(samples[100:-100], tone(8000)[100:-100], atol=1e-5)


def test_a_wrong_rate_suggests_the_flag_that_mends_it(pulseline):
    save("in.wav", tone(44100), 44100)
    words = ["run", identity(), "in.wav", "-o", "out.wav"]
    assert "--resample" in pulseline(*words, status=2).stderr
    pulseline(*words, "--resample")
    assert_is_the_tone("out.wav")


def test_the_right_rate_is_left_alone(pulseline):
    x = save("in.wav", tone(8000))
    pulseline("run", identity(), "in.wav", "-o", "out.npy", "--resample")
    np.testing.assert_array_equal(np.load("out.npy"), x)


def test_a_folder_may_mix_rates_and_hold_a_bad_file(pulseline):
    rates = [4000, 8000, 11025, 48000]
    for rate in rates:
        save(f"in/{rate}.wav", tone(rate), rate)
    Path("in/bad.wav").write_text("RIFF")
    assert "bad.wav" in pulseline("run", identity(), "in", "-o", "out/", "--resample", status=2).stderr
    for rate in rates:
        assert_is_the_tone(f"out/{rate}.wav")


def test_events_count_the_frames_of_the_file(pulseline):
    save("in.npy", np.exp(-(((np.arange(1000) - 500) / 20) ** 2)))
    pipeline = save_pipeline([{"op": "peaks", "height": 0.5}], rate=360)
    done = pulseline("run", pipeline, "in.npy", "--rate", 250, "--resample", "-o", "-")
    assert done.stdout.splitlines()[1].startswith("500,2.000000,")


def test_a_sensor_holds_its_edges_in_an_array_as_in_a_table(pulseline):
    x = save("in.npy", (9.81 + np.sin(np.arange(200) / 10)).astype(np.float32)[:, None])
    np.savetxt("in.csv", x)
    pipeline = identity(rate=100)
    for kind in "npy", "csv":
        pulseline("run", pipeline, f"in.{kind}", "--rate", 50, "--resample", "-o", f"{kind}.npy")
    y = np.load("npy.npy")
    np.testing.assert_array_equal(y, np.load("csv.npy"))
    np.testing.assert_allclose(y.ravel(), 9.81 + np.sin(np.arange(400) / 20), atol=0.1)
    np.testing.assert_allclose(pl.load(pipeline, rate=50, resample=True).run(x), y, atol=1e-5)


def test_sound_has_zeros_beyond_its_edges(pulseline):
    save("in.npy", np.ones((200, 1), np.float32))
    pulseline("run", identity(), "in.npy", "--rate", 4000, "--resample", "-o", "out.npy")
    assert np.load("out.npy")[-1, 0] < 0.6


def test_the_reported_delay_includes_the_resampling(pulseline):
    report = json.loads(pulseline("inspect", identity(), "--rate", 4000, "--resample", "--json").stdout)
    assert report["outputs"][0]["lookahead"] == 36


def test_each_of_several_inputs_is_resampled_by_name(pulseline):
    port = {"channels": 1, "rate": 8000}
    pipeline = save_pipeline([{"op": "add"}], inputs={"a": port, "b": port})
    save("a.wav", tone(16000) / 2, 16000)
    save("b.wav", tone(12000) / 2, 12000)
    assert (
        "a=FILE"
        in pulseline("run", pipeline, "a.wav", "b.wav", "-o", "out.wav", "--resample", status=2).stderr
    )
    pulseline("run", pipeline, "a=a.wav", "b=b.wav", "-o", "out.wav", "--resample")
    assert_is_the_tone("out.wav")
