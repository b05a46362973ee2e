"""Running one audio file through a pipeline, a block at a time, as `pulseline run` does for a folder."""

import io
import math
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pulseline._native import AudioFile, Error, wav_header
from pulseline._pipeline import Pipeline
from pulseline._ports import LOWEST_SOUND_RATE, without_unit_axes
from pulseline._stream import warnings_of
from pulseline.spark._parcel import Parcel
from pulseline.spark._runner import frames_a_push, input_width, output_of

RESULT_SUFFIXES = (".wav", ".npy", ".csv")
MOST_WAV_CHANNELS = 1024

Channels = list[NDArray[Any]]


def run_file(parcel: Parcel, name: str, source: IO[bytes], target: IO[bytes]) -> tuple[str, list[str]]:
    """Writes the result, and returns the suffix of its format and any warnings."""

    def read_at(offset: int, count: int) -> bytes:
        try:
            source.seek(offset)
            return source.read(count)
        except OSError as error:
            raise Error(f"reading failed ({error}); run it again") from None

    sound = AudioFile(read_at, source.seek(0, io.SEEK_END), name)
    pipeline = _pipeline_for(parcel, sound)
    warnings: list[str] = []
    return _write(pipeline, sound, _stream(pipeline, sound, warnings), target), warnings


def _pipeline_for(parcel: Parcel, sound: AudioFile) -> Pipeline:
    pipeline = parcel.open()
    (port,), options = pipeline.inputs.values(), pipeline._recipe.options
    if port.rate is None or (options.get("resample") and not options.get("rates")):
        pipeline = parcel.open(sound.rate)
    elif port.rate != sound.rate:
        raise Error(
            f"its rate is {sound.rate:g} Hz, and the pipeline's is {port.rate:g} Hz; "
            "load the pipeline with resample=True and no rate"
        )
    if without_unit_axes(port.shape) not in [(), (sound.channels,)]:
        raise Error(
            f"its frames are [{sound.channels}], and the pipeline takes {list(port.shape)}; "
            "give it a file with as many channels"
        )
    return pipeline


def _stream(pipeline: Pipeline, sound: AudioFile, warnings: list[str]) -> Iterator[Channels]:
    """A mono pipeline runs once for each channel."""
    streams = [pipeline.stream() for _ in range(sound.channels // input_width(pipeline))]
    block = np.empty((max(1, frames_a_push(pipeline) // len(streams)), sound.channels), pipeline.dtype)
    while frames := sound.read(block):
        yield [stream.push(part) for stream, part in zip(streams, np.hsplit(block[:frames], len(streams)))]
    yield [stream.flush() for stream in streams]

    if damage := sound.damage():
        warnings.append(damage)
    warnings += warnings_of(streams)


def _write(pipeline: Pipeline, sound: AudioFile, results: Iterable[Channels], target: IO[bytes]) -> str:
    output, streams = output_of(pipeline), sound.channels // input_width(pipeline)
    if output.events:
        _write_events(results, output.channels, sound.rate, target)
        return ".csv"

    shape = output.shape if streams == 1 else (streams, *without_unit_axes(output.shape))
    blocks = (np.stack(channels, axis=1).reshape(len(channels[0]), *shape) for channels in results)
    rate, width = output.rate or 0, math.prod(shape)
    is_flat = len(without_unit_axes(shape)) <= 1 and width <= MOST_WAV_CHANNELS
    if not (is_flat and rate == round(rate) and (rate >= LOWEST_SOUND_RATE or rate == sound.rate)):
        _write_array(blocks, shape, pipeline.dtype, target)
        return ".npy"

    _write_wav(blocks, round(rate), width, target)
    return ".wav"


def _write_wav(blocks: Iterable[NDArray[Any]], rate: int, channels: int, target: IO[bytes]) -> None:
    """The header is written again at the end, since a file's own header may understate its length."""
    target.write(wav_header(channels, rate, frames := 0))
    for block in blocks:
        target.write(block.astype("<f4", copy=False).tobytes())
        frames += len(block)
    target.seek(0)
    target.write(wav_header(channels, rate, frames))


def _write_array(
    blocks: Iterable[NDArray[Any]], shape: tuple[int, ...], dtype: np.dtype[Any], target: IO[bytes]
) -> None:
    def write_header(frames: int) -> None:
        # NumPy leaves room in a header for the first axis to grow.
        target.seek(0)
        header = {"descr": dtype.str, "fortran_order": False, "shape": (frames, *shape)}
        np.lib.format.write_array_header_1_0(target, header)

    write_header(frames := 0)
    for block in blocks:
        target.write(block.tobytes())
        frames += len(block)
    write_header(frames)


def _write_events(results: Iterable[Channels], watched: int, rate: float, target: IO[bytes]) -> None:
    """Each stream's detector watches `watched` channels, and those are numbered on through the streams."""
    target.write(b"frame,time,end,value,channel\n")
    for streams in results:
        events = [
            (start, end, value, stream * watched + (channel[0] if channel else 0))
            for stream, found in enumerate(streams)
            for start, end, value, *channel in found.tolist()
        ]
        for start, end, value, channel in sorted(events):
            target.write(f"{start},{start / rate:.6f},{end / rate:.6f},{value:.9g},{channel}\n".encode())
