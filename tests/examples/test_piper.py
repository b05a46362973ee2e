"""The example that speaks, with a real voice from Hugging Face."""

import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from support.command import user_environment
from support.paths import EXAMPLES
from support.waiting import PATIENCE

pytestmark = pytest.mark.slow

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
HELLO = [1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 10, 0, 2]


@pytest.fixture(scope="module")
def voice():
    try:
        hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
        return hf_hub_download("rhasspy/piper-voices", VOICE)
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        pytest.skip(f"Hugging Face does not give the voice, and it is not in its cache: {error}")


def test_it_speaks_what_the_whole_clip_does(voice, tmp_path):
    words = [sys.executable, EXAMPLES / "piper.py", *HELLO, "-o", tmp_path / "hello.wav", "--compare", 0]
    done = subprocess.run(
        list(map(str, words)), env=user_environment(), capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"whole clip: (\S+) of the peak", done.stdout)[1]) < 1e-4
    sound, rate = soundfile.read(tmp_path / "hello.wav")
    assert rate == 22050 and len(sound) > rate / 5 and len(sound) % 256 == 0 and np.abs(sound).max() > 0.02


def test_inspect_names_the_latent(pulseline, voice):
    said = pulseline("inspect", voice, status=2).stderr
    assert "'/Mul_7_output_0' [1, 192, time], add --from /Mul_7_output_0 " in said and "--window" not in said
