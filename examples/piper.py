"""Speaks with a Piper voice, and has the first sound ready long before the last.

    pip install huggingface_hub onnx onnxruntime
    python examples/piper.py -o hello.wav
    python examples/piper.py -o - | aplay -f S16_LE -r 22050

The text's side of the voice attends to the whole sentence, so onnxruntime runs that once. It gives the
latent, a frame for every 256 samples. Most of the work is in the decoder, which pulseline streams from there.

It takes phoneme ids, since Piper's phonemiser, eSpeak NG, is under the GPL. The voice's .onnx.json has the id
of each phoneme.
"""

import argparse
import json
import statistics
import sys
import time
import wave
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

import pulseline

Samples = NDArray[np.float32]

# "Hello, the first words of this sentence are already playing, while the last ones are still being computed."
SENTENCE = "həlˈoʊ, ðə fˈɜːst wˈɜːdz ʌv ðɪs sˈɛntəns ɑːɹ ɔːlɹˈɛdi plˈeɪɪŋ, wˌaɪl ðə lˈæst wˈʌnz ɑːɹ stˈɪl bˌiːɪŋ kəmpjˈuːɾᵻd."  # noqa: E501
# The latent frames in one push. The decoder looks 11 ahead, so the first push already gives sound.
PULSE = 16


def download(name: str) -> Path:
    """Fetches a voice such as en_US-ljspeech-medium into Hugging Face's cache, with its .json beside it."""
    locale, speaker, quality = name.split("-")
    path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{path}.json")
    return Path(hf_hub_download("rhasspy/piper-voices", path))


class Voice:
    """A voice with a single speaker."""

    def __init__(self, path: Path) -> None:
        self.settings = json.loads(Path(f"{path}.json").read_text(encoding="utf-8"))
        self.rate: int = self.settings["audio"]["sample_rate"]
        model = onnx.load(path)
        nodes = model.graph.node
        first = next(i for i, node in enumerate(nodes) if node.op_type == "Conv" and "/dec/" in node.name)
        # `pulseline inspect` names this tensor too, as the earliest from which the rest streams.
        self.latent: str = nodes[first].input[0]
        self.decoder = pulseline.load(path, from_=self.latent, pulse=PULSE)

        del nodes[first:]
        model.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(self.latent))
        options = onnxruntime.SessionOptions()
        # It would warn of each of the decoder's weights, which are now unused.
        options.log_severity_level = 3
        self.text_side = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def ids_of(self, phonemes: str) -> list[int]:
        """As Piper's phonemiser gives them: between a start and an end mark, and each followed by a pad."""
        ids = self.settings["phoneme_id_map"]
        return [number for phoneme in f"^{phonemes}" for number in ids[phoneme] + ids["_"]] + list(ids["$"])

    def inputs_for(self, ids: Sequence[int]) -> dict[str, NDArray[np.generic]]:
        scales = [self.settings["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
        return {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
        }

    def decode(self, latent: Samples) -> Iterator[Samples]:
        """The sound of a latent of [1, channels, time], piece by piece."""
        frames = latent[0].T
        stream = self.decoder.stream()
        for start in range(0, len(frames), PULSE):
            yield stream.push(frames[start : start + PULSE]).ravel()
        yield stream.flush().ravel()

    def speak(self, ids: Sequence[int]) -> Iterator[Samples]:
        [latent] = self.text_side.run(None, self.inputs_for(ids))
        return self.decode(latent)


def as_pcm(samples: Samples) -> bytes:
    return bytes((samples.clip(-1, 1) * 32767).round().astype("<i2").tobytes())


def write(pieces: Iterator[Samples], path: str, rate: int) -> None:
    if path == "-":
        for piece in pieces:
            sys.stdout.buffer.write(as_pcm(piece))
            sys.stdout.buffer.flush()
        return
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for piece in pieces:
            file.writeframes(as_pcm(piece))


def median_ms(action: Callable[[], object], runs: int) -> float:
    action()
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def compare(voice: Voice, path: Path, ids: Sequence[int], runs: int) -> None:
    """Runs the whole voice in onnxruntime too, which also hands out the latent that it used."""
    model = onnx.load(path)
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(voice.latent))
    whole = onnxruntime.InferenceSession(model.SerializeToString())
    inputs = voice.inputs_for(ids)
    sound, latent = whole.run(None, inputs)
    difference = np.abs(np.concatenate(list(voice.decode(latent))) - sound.ravel()).max()
    print(f"sound: {sound.size / voice.rate:.1f} s")
    print(f"difference from the whole clip: {difference / np.abs(sound).max():.1e} of the peak")
    if runs > 0:
        print(f"first sample, whole clip: {median_ms(lambda: whole.run(None, inputs), runs):.0f} ms")
        print(
            f"first sample, streamed: {median_ms(lambda: next(filter(len, voice.speak(ids))), runs):.0f} ms"
        )
        print(f"last sample, streamed: {median_ms(lambda: list(voice.speak(ids)), runs):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ids", nargs="*", type=int, help="phoneme ids (default: those of a sentence)")
    parser.add_argument("--voice", default="en_US-ljspeech-medium", help="a name, or the path of an .onnx")
    parser.add_argument("-o", "--output", help="a .wav, or - for raw 16-bit samples")
    parser.add_argument(
        "--compare", type=int, metavar="RUNS", help="check against the whole clip, and time both"
    )
    options = parser.parse_args()
    if options.output is None and options.compare is None:
        parser.error("give -o or --compare")
    if options.output == "-" and options.compare is not None:
        parser.error("--compare prints where -o - writes the samples; give -o the name of a .wav")
    path = Path(options.voice) if options.voice.endswith(".onnx") else download(options.voice)
    voice = Voice(path)
    ids = options.ids or voice.ids_of(SENTENCE)
    if options.output is not None:
        write(voice.speak(ids), options.output, voice.rate)
    if options.compare is not None:
        compare(voice, path, ids, options.compare)


if __name__ == "__main__":
    main()
