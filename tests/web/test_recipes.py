"""The recipes of docs/browser.md, as they are written there."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from docs.pages import block_with
from support.paths import ROOT
from support.pipelines import save_pipeline
from support.signals import noise, save
from web.built import assert_equal_to_rounding, call, needs_web_build

pytestmark = needs_web_build

NODE_SETTING = """
import {appendFileSync, readFileSync} from "node:fs";
const x = new Float32Array(new Uint8Array(readFileSync("x.f32")).buffer);
const chunks = [x.subarray(0, 1), x.subarray(1, 700), x.subarray(700)];
const play = (samples) => appendFileSync("y.f32", samples);
"""
LISTEN = """
const analyser = node.connect(new AnalyserNode(context)), samples = new Float32Array(2048);
const event = await new Promise((resolve) => detector.addEventListener("event", resolve));
do {
  await new Promise((resolve) => setTimeout(resolve, 20));
  analyser.getFloatTimeDomainData(samples);
} while (!samples.some((sample) => sample !== 0));
await context.close();
return event.detail.value;
"""


@pytest.mark.skipif(not shutil.which("npm"), reason="scripts/test-web installs npm")
def test_installing_and_streaming_in_node(pulseline, workshop):
    Path("package.json").write_text('{"type": "module"}')
    install = shlex.split(block_with("npm install").text.replace("path/to/pulseline", str(ROOT)))
    call(*install, "--offline", "--no-audit", "--no-update-notifier", "--cache", "npm-cache")
    save("x.npy", noise(3000)).tofile("x.f32")
    Path("shown.js").write_text(NODE_SETTING + block_with("node:fs/promises").text)
    call("node", "shown.js")
    pulseline("run", "examples/denoise.json", "x.npy", "-o", "y.npy")
    assert_equal_to_rounding(np.fromfile("y.f32", "f4"), np.load("y.npy"))


def test_the_microphone_in_a_page(workshop, in_page):
    """The browser's own noise suppression soon quietens the tone, so the alarm here is easily set off."""
    save_pipeline([{"op": "peaks", "height": 1e-4}], "alarm.json", rate=16000)
    shown = block_with("getUserMedia({ audio").text + block_with("const detector").text
    assert in_page(shown.replace('import { load } from "pulseline";', "") + LISTEN) >= 1e-4
