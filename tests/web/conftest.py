import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.web.browsing import Browser
from scipy.io import wavfile
from support.waiting import PATIENCE
from web.built import SITE, serving


@pytest.fixture(scope="session")
def listening_chromium(tmp_path_factory):
    """Its microphone hears 1 kHz, at a quarter of full scale."""
    tone = tmp_path_factory.mktemp("microphone") / "tone.wav"
    wavfile.write(tone, 48000, (8192 * np.sin(2 * np.pi * np.arange(480000) / 48)).astype(np.int16))
    browser = Browser(tone)
    browser.driver.set_script_timeout(PATIENCE)
    yield browser
    browser.driver.quit()


@pytest.fixture
def server(pulseline):
    """Serves the working directory, into which the site has been copied."""
    shutil.copytree(SITE, ".", dirs_exist_ok=True)
    with serving(Path.cwd()) as started:
        yield started


@pytest.fixture
def page(listening_chromium, server):
    """The static page, which must throw nothing."""
    listening_chromium.driver.get(server.url)
    yield listening_chromium
    faults = listening_chromium.faults()
    listening_chromium.driver.get("about:blank")
    assert faults == []


@pytest.fixture
def in_page(page, server):
    """Runs the body of an async function, in an empty page that can import "pulseline"."""
    imports = json.dumps({"imports": {"pulseline": "./pulseline/index.js"}})
    Path("empty.html").write_text(f'<script type="importmap">{imports}</script><button>Start</button>')
    page.driver.get(f"{server.url}/empty.html")
    page.press("Start")  # A page may make sound only after a click.

    def run(script, **values):
        prelude = f"""
            const {{{", ".join(values)}}} = arguments[0];
            const {{load}} = await import("pulseline");
            const floats = async (name) => new Float32Array(await (await fetch(name)).arrayBuffer());"""
        return page.run(f"return (async () => {{ {prelude} {script} }})()", values)

    return run
