import numpy as np
import pytest
from apps.daemon.web.browsing import Browser
from scipy.io import wavfile


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    """Its microphone hears 1 kHz, at a quarter of full scale."""
    tone = tmp_path_factory.mktemp("microphone") / "tone.wav"
    wavfile.write(tone, 48000, (8192 * np.sin(2 * np.pi * np.arange(480000) / 48)).astype(np.int16))
    browser = Browser(tone)
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium, serve):
    """It leaves the page before the daemon stops, and the page must have thrown nothing."""
    yield chromium
    faults = chromium.faults()
    chromium.driver.get("about:blank")
    assert faults == []
