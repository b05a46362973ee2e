"""The trained models that the benchmark uses: who publishes each, and under what licence."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InWheel:
    """A file inside its makers' own package on PyPI."""

    package: str
    version: str
    path: str

    def describe(self) -> str:
        return f"PyPI's `{self.package}=={self.version}`, `{self.path}`"


@dataclass(frozen=True)
class OnGitHub:
    repository: str
    commit: str
    path: str

    @property
    def url(self) -> str:
        return f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{self.path}"

    def describe(self) -> str:
        return f"[{self.repository}]({self.url})"


@dataclass(frozen=True)
class Published:
    source: InWheel | OnGitHub
    licence: str
    sha256: str
    by_hand: str = ""
    """How to get a file that its makers do not offer as it stands. Such a file is never downloaded."""


def firered(name: str, sha256: str) -> Published:
    commit = "c30ec49e8cc69642b0ee65362eba11b9d11c6e54"
    source = OnGitHub("FireRedTeam/FireRedVAD", commit, f"pretrained_models/onnx_models/{name}")
    return Published(source, "Apache-2.0", sha256)


def gtcrn(path: str) -> OnGitHub:
    return OnGitHub("Xiaobin-Rong/gtcrn", "3862c44808dca492ea5a8a145d2dc2a1028d08c8", path)


PUBLISHED = {
    "silero.onnx": Published(
        InWheel("silero-vad", "6.2.0", "silero_vad/data/silero_vad.onnx"),
        "MIT",
        "1a153a22f4509e292a94e67d6f9b85e8deb25b4988682b7e174c65279d8788e3",
    ),
    "wake-embedding.onnx": Published(
        InWheel("openwakeword", "0.5.1", "openwakeword/resources/models/embedding_model.onnx"),
        "CC BY-NC-SA 4.0: not for commercial use",
        "70d164290c1d095d1d4ee149bc5e00543250a7316b59f31d056cff7bd3075c1f",
    ),
    "firered-causal.onnx": firered(
        "fireredvad_stream_vad.onnx", "33779744678dbac7ebbc6c593ce6bc1a9b6ae7bba2353d2e805528e6ce95e3f3"
    ),
    "firered-cached.onnx": firered(
        "fireredvad_stream_vad_with_cache.onnx",
        "b3c97836130dc34fc32d56fab551e88cf9454511de2b3c250a5e6578dee74b93",
    ),
    "firered-lookahead.onnx": firered(
        "fireredvad_vad.onnx", "a226e68e695548754a9ab5480a55bbcb8522aa69111cb97e4f093ddce63ad5dc"
    ),
    "gtcrn-stepped.onnx": Published(
        gtcrn("stream/onnx_models/gtcrn.onnx"),
        "MIT",
        "f648b02f2d7ff96ebcb0eec2219688a08ed12fe7e3d50f248605a90eba8cad17",
    ),
    "gtcrn.onnx": Published(
        gtcrn("stream/onnx_models/model_trained_on_dns3.tar"),
        "MIT",
        "694859b25b18553fbf90fafa2e12cd3b011d0d1e102e3199b29b1e307d85fe95",
        by_hand="Load this checkpoint's `model` into `GTCRN` of that repository's `gtcrn.py`. Export it with "
        "PyTorch 2.13, `dynamo=False` and opset 17, on an input of [1, 257, T, 2] with T dynamic",
    ),
    "deepfilternet-encoder.onnx": Published(
        OnGitHub(
            "shimondoodkin/deepfilter-rt", "f1a1b27be767a5e62ccc8625017f1737c33a3bf9", "models/dfn3/enc.onnx"
        ),
        "MIT or Apache-2.0",
        "7c5399d3da8a50ebef1c1a0ae421b33376aa5e45d0e92df16da7e83c9c131916",
        by_hand="This is a third party's copy of DeepFilterNet3's encoder. Save it under this name",
    ),
}
