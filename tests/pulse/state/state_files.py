"""A state file of one stream, read and written from the description in docs/saved-state.md."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

MAGIC = b"\x89PLS\r\n\x1a\n"


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def string(data):
    return words(len(data)) + data


def digest(data):
    value = 1
    for (word,) in struct.iter_unpack("<Q", string(data) + bytes(-len(data) % 8)):
        value = (value ^ word) * 0x9E3779B97F4A7C15 % 2**64
        value ^= value >> 29
    return value


@dataclass
class Record:
    count: int
    frames: bytes
    state: bytes


@dataclass
class Saved:
    identity: int
    tick: int
    non_finite: int
    records: dict[bytes, Record]

    @classmethod
    def read(cls, path):
        file = io.BytesIO(Path(path).read_bytes())

        def word():
            return int.from_bytes(file.read(8), "little")

        def text():
            return file.read(word())

        magic, version, _, streams = file.read(8), word(), word(), word()
        assert (magic, version, streams) == (MAGIC, 1, 1)
        return cls(word(), word(), word(), {text(): Record(word(), text(), text()) for _ in range(word())})

    def write(self, path):
        body = words(1, self.identity, self.tick, self.non_finite, len(self.records))
        for name, record in self.records.items():
            body += string(name) + words(record.count) + string(record.frames) + string(record.state)
        Path(path).write_bytes(MAGIC + words(1) + string(body) + words(digest(body)))
