"""Reads a few names from an exported model. Debian's PyTorch comes without the `onnx` package."""

from collections.abc import Iterator

# Field numbers of onnx.proto.
MODEL_GRAPH, GRAPH_NODE, GRAPH_INPUT, VALUE_NAME, NODE_NAME, NODE_DOC = 7, 1, 11, 1, 3, 6


def input_names(model: bytes) -> set[str]:
    return {_text(value, VALUE_NAME) for value in _parts_of_graph(model, GRAPH_INPUT)}


def node_docs(model: bytes) -> dict[str, str]:
    """By each node's name, its doc string. A verbose trace puts Python's stack there."""
    return {_text(node, NODE_NAME): _text(node, NODE_DOC) for node in _parts_of_graph(model, GRAPH_NODE)}


def _parts_of_graph(model: bytes, number: int) -> list[memoryview]:
    return [part for graph in _fields(memoryview(model), MODEL_GRAPH) for part in _fields(graph, number)]


def _text(message: memoryview, number: int) -> str:
    return b"".join(_fields(message, number)).decode(errors="replace")


def _fields(message: memoryview, number: int) -> Iterator[memoryview]:
    """The strings or messages with this field number. The messages read here have no field of fixed width."""
    while message:
        key, message = _varint(message)
        value, message = _varint(message)
        if key & 7 == 2:
            if key >> 3 == number:
                yield message[:value]
            message = message[value:]


def _varint(data: memoryview) -> tuple[int, memoryview]:
    size = next(i for i, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[:size])), data[size:]
