"""An ONNX model may keep its weights in other files, but only in its own folder."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from config.onnx.models import Model, check_against_runtime

ONE = np.float32([[[1]]])


@pytest.fixture
def external(tmp_path):
    """Saves inner/model.onnx with these entries for its weights. `secret` lies outside its folder."""
    (tmp_path / "inner").mkdir()
    for path in ("secret", "inner/weights"):
        (tmp_path / path).write_bytes(ONE.tobytes())

    def save(**entries):
        m = Model()
        y = m.Conv(m.input([1, 1, "T"]), ONE)
        m.weights[0].ClearField("raw_data")
        m.weights[0].data_location = onnx.TensorProto.EXTERNAL
        for key, value in entries.items():
            m.weights[0].external_data.add(key=key, value=value)
        return m.save(y, path="inner/model.onnx")

    return save


def test_external_weights_come_only_from_beside_the_model(pulseline, tmp_path):
    m = Model()
    path = m.save(
        m.Conv(m.input([1, 4, "T"]), m.noise(2, 4, 3)),
        save_as_external_data=True,
        location="weights.bin",
        size_threshold=0,
    )
    check_against_runtime(pulseline, path, m.noise(1, 4, 20, scale=1))

    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights.bin"
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/model.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in pulseline("inspect", "inner/model.onnx", status=2).stderr
    (tmp_path / "weights.bin").write_bytes(b"short")
    assert "truncated" in pulseline("inspect", path, status=2).stderr


def test_external_weights_cannot_be_reached_through_a_link(pulseline, refusal, external, tmp_path):
    Path("inner/file").symlink_to("../secret")
    Path("inner/folder").symlink_to("..")
    for location in ("file", "folder/secret", "file\0x", "a/../../secret", str(tmp_path / "secret"), ""):
        assert "outside the model's folder" in refusal("inspect", external(location=location))
    Path("inner/near").symlink_to("weights")
    pulseline("inspect", external(location="near"))


def test_a_model_and_its_weights_may_both_be_links_into_a_cache(pulseline, external):
    external(location="data")
    Path("snapshot").mkdir()
    Path("snapshot/model.onnx").symlink_to("../inner/model.onnx")
    Path("snapshot/data").symlink_to("../inner/weights")
    pulseline("inspect", "snapshot/model.onnx")


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        *(({"offset": text}, "the offset of its external data") for text in ("x", "-1", "0x", "", "9" * 30)),
        ({"offset": "1"}, "truncated"),
        ({"length": "2"}, "truncated"),
    ],
)
def test_a_bad_range_of_external_data_is_refused(refusal, external, entries, words):
    assert words in refusal("inspect", external(location="weights", **entries))
