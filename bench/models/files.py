"""Finds a model's file: builds it, takes it from the user's folder, or downloads it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.faults import Unavailable

from models import architectures, nam, state_space, transformer
from models.downloads import download
from models.network import Network
from models.published import PUBLISHED


def write_network(channels: int, layers: Callable[[Network], str], path: Path) -> None:
    net = Network(channels)
    net.save(layers(net), path)


def write_transformer(pulse: int | None, path: Path) -> None:
    transformer.Writer(pulse).save(path)


BUILT: dict[str, Callable[[Path], None]] = {
    "a1-standard.nam": nam.write_a1_standard,
    "a2.nam": nam.write_a2,
    "hifigan.onnx": partial(write_network, 80, architectures.hifigan),
    "compressor.onnx": partial(write_network, 1, architectures.compressor),
    "convnext.onnx": partial(write_network, 100, architectures.convnext),
    "snake-block.onnx": partial(write_network, 32, architectures.snake_block),
    "codec-convs.onnx": partial(write_network, 1, architectures.codec_convs),
    "codec-encoder.onnx": partial(write_network, 1, architectures.codec_encoder),
    "two-grus.onnx": partial(write_network, 161, architectures.two_grus),
    "state-space.onnx": state_space.write,
    "transformer.onnx": partial(write_transformer, None),
    "transformer-cached-1.onnx": partial(write_transformer, 1),
    "transformer-cached-8.onnx": partial(write_transformer, 8),
}


class Files:
    """`folder` is the user's, with published files in its `models/`. Built ones go into `scratch`."""

    def __init__(self, folder: Path | None, cache: Path, scratch: Path) -> None:
        self._folder = folder
        self._cache = cache
        self._scratch = scratch
        self._failed_downloads: dict[str, Unavailable] = {}

    def path(self, name: str) -> Path:
        return self._built(name) if name in BUILT else self._published(name)

    def _built(self, name: str) -> Path:
        path = self._scratch / name
        if not path.exists():
            BUILT[name](path)
        return path

    def _published(self, name: str) -> Path:
        if self._folder and (given := self._folder / "models" / name).exists():
            return given
        if PUBLISHED[name].by_hand:
            raise Unavailable(f"`{name}` cannot be downloaded from its makers, and no FOLDER/models has it")
        # Several rows may need one file, and each try can take as long as a timeout.
        if name not in self._failed_downloads:
            try:
                return download(name, PUBLISHED[name], self._cache)
            except Unavailable as reason:
                self._failed_downloads[name] = reason
        raise self._failed_downloads[name]
