"""The docs' commands for a sound card, with a JACK client in place of the device that they name."""

import os
import re
import shlex

import pytest
from apps.live.studio import RATE, card_streams, noise
from docs.pages import BLOCKS, block_with
from support.paths import ROOT
from support.service import Service, configure
from support.waiting import until

pytestmark = pytest.mark.usefixtures("workshop")


def commands(pattern):
    parts = [part for block in BLOCKS if block.language == "sh" for part in block.parts()]
    return list(dict.fromkeys(part.partition(" #")[0].strip() for part in parts if re.match(pattern, part)))


def on_the_microphone(command):
    return re.sub(r" --(backend|device) \S+", "", command) + " --device microphone"


def speak(studio):
    """Two seconds that the stand-in for Silero takes for speech, and then silence."""
    studio.play([*2 * noise(2 * RATE), 0])


@pytest.mark.parametrize("command", commands("pulseline live (?!--list-devices)"))
def test_live(studio, live, command):
    words = shlex.split(on_the_microphone(re.sub(r" >> \S+", "", command)))[2:]
    session = live(*words, "--output-device", "speaker")
    speak(studio)
    if "speech" in command:
        until(lambda: session.lines)
    else:
        assert "to 'speaker'" in session.log


@pytest.mark.parametrize("command", commands("pulseline serve .* --capture "))
def test_capture(studio, serve, command):
    daemon = serve(*shlex.split(on_the_microphone(command))[2:], "--backend", "jack")
    card_streams(daemon, command.count("--capture"))


def test_the_service_that_publishes_events(pulseline, studio, site):
    arguments = configure(block_with("--capture speech-segments/kitchen"))
    arguments = re.sub(r"--mqtt \S+", f"--mqtt {site.broker.address}", on_the_microphone(arguments))
    kitchen = site.client().key("kitchen", "speech-segments")
    environment = os.environ | {"PATH": f"{pulseline.binary.parent}:{os.environ['PATH']}"}
    service = Service(ROOT / "apps/daemon/pulseline.service")
    with service.running(f"{arguments} --backend jack", environment):
        until(lambda: "hears the sound card" in service.log and service.log.count(" is up") == 2)
        speak(studio)
        event = kitchen.wait_for("events")
    assert event["end"] - event["time"] == pytest.approx(2, abs=0.1)
