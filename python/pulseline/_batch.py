"""Many streams of one pipeline, stepped together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pulseline import _native
from pulseline._native import Error
from pulseline._ports import Signals
from pulseline._stream import Stream

if TYPE_CHECKING:
    from pulseline._pipeline import Pipeline


class Batch:
    """Steps many streams of a pipeline together, so that weights are read once for several of them.

    `Pipeline.batch` makes it. It holds only scratch memory, so each call may bring other streams, at any
    places in their signals. Other threads run while it computes. Threads that share one take turns.
    """

    def __init__(self, pipeline: "Pipeline") -> None:
        self._native = _native.Batch(pipeline._native)

    def push(self, streams: Iterable[Stream], chunks: Iterable[Signals | None]) -> list[Any]:
        """Gives each stream its chunk, and returns a list of what `Stream.push` would, bit for bit.

        Chunks may differ in size, and None flushes a stream. A bad call raises Error, and nothing is pushed.
        A stream that meets a fault has the Error in place of its result, so that the others keep theirs.
        """
        streams, chunks = list(streams), list(chunks)
        if len(streams) != len(chunks):
            raise Error(f"there are {len(streams)} streams and {len(chunks)} chunks; give one for each")
        if len(set(streams)) < len(streams):
            raise Error("a stream is listed twice; join its chunks into one")
        items = []
        for number, (stream, chunk) in enumerate(zip(streams, chunks)):
            if not isinstance(stream, Stream):
                raise TypeError(f"stream {number} is a {type(stream).__name__}, and not a Stream")
            try:
                arrays = stream._arrays_of({} if chunk is None else chunk)
            except Error as error:
                raise Error(f"stream {number}: {error}; nothing was pushed") from None
            items.append((stream._native, arrays, chunk is None))
        return [_result_or_error(*each) for each in zip(streams, self._native.push(items))]

    def flush(self, streams: Iterable[Stream]) -> list[Any]:
        """Ends each stream's signal, and returns the rest of their frames as `push` does."""
        streams = list(streams)
        return self.push(streams, [None] * len(streams))


def _result_or_error(stream: Stream, results: list[Any] | Error) -> Any:
    try:
        return results if isinstance(results, Error) else stream._result_of(results)
    except Error as error:
        return error
