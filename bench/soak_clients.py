"""What the soak's clients do. Each function is one visit, and raises if the daemon gets anything wrong."""

import asyncio
import contextlib
import json
import os
import random
from array import array
from http.client import HTTPConnection
from signal import SIGHUP
from typing import Any
from uuid import uuid4

from websockets.asyncio.client import ClientConnection, connect

RATE = 8000
STALL_SECONDS = 3
IDLE_SECONDS = 10
NOISE = array("f", (random.uniform(-1, 1) for _ in range(10007))).tobytes()


def pipeline() -> bytes:
    """Each one differs, but the first output is always the input, so that any client can check its frames."""
    taps = [random.uniform(-1, 1) for _ in range(random.randint(8, 64))]
    nodes = [
        {"name": "same", "op": "mul", "value": 1},
        {"op": "fir", "taps": taps},
        {"op": "iir", "type": "lowpass", "order": 2, "frequency": random.uniform(100, 1000)},
        {"op": "mul", "value": "$gain"},
        {"name": "level", "op": "max_pool", "size": 400},
        {"name": "peak", "op": "peaks", "inputs": ["x"], "height": 0.999, "refractory": 0.1},
    ]
    description = {
        "version": 1,
        "inputs": {"x": {"channels": 1, "rate": RATE}},
        "parameters": {"gain": 1},
        "nodes": nodes,
        "outputs": {name: name for name in ("same", "level", "peak")},
    }
    return json.dumps(description).encode()


def signal(start: int, frames: int) -> bytes:
    offset = 4 * start % len(NOISE)
    return (NOISE * (4 * frames // len(NOISE) + 2))[offset : offset + 4 * frames]


async def wait_for(socket: ClientConnection, kind: str) -> Any:
    async for message in socket:
        if isinstance(message, str) and (told := json.loads(message))["type"] == kind:
            return told
    raise AssertionError(f"the stream closed with no '{kind}'")


async def echo(socket: ClientConnection, start: int, frames: int) -> int:
    """Sends frames, checks that they come back, and returns the number of the next."""
    await socket.send(signal(start, frames))
    result = b""
    while len(result) < 4 * frames:
        if isinstance(message := await socket.recv(), bytes):
            result += message
    assert result == signal(start, frames), f"frames from {start} came back changed"
    return start + frames


async def finish(socket: ClientConnection, frames: int) -> None:
    await socket.send('{"type": "flush"}')
    assert (await wait_for(socket, "end"))["frame"] == frames


class Clients:
    def __init__(self, port: int, pid: int) -> None:
        self.port, self.pid = port, pid
        self.is_ending = False

    def socket(self, path: str, **options: Any) -> connect:
        url = f"ws://127.0.0.1:{self.port}/v1/{path}"
        return connect(url, proxy=None, ping_interval=None, open_timeout=60, **options)

    def stream(self, query: str = "", **options: Any) -> connect:
        return self.socket(f"pipelines/soak/stream?{query}", **options)

    async def request(self, method: str, path: str, body: bytes = b"", status: int = 200) -> bytes:
        def exchange() -> bytes:
            with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
                connection.request(method, path, body)
                response = connection.getresponse()
                answer = response.read()
                assert response.status == status, answer
                return answer

        return await asyncio.to_thread(exchange)

    async def stay(self) -> None:
        """A real-time stream that lasts the whole soak."""
        async with self.stream(f"key=steady-{uuid4()}") as socket:
            frame = 0
            while not self.is_ending:
                await socket.send(json.dumps({"type": "set", "name": "gain", "value": random.random()}))
                frame = await echo(socket, frame, RATE // 4)
                await asyncio.sleep(0.25)
            await finish(socket, frame)

    async def visit(self) -> None:
        """A short stream that ends with a flush, a close or a cut."""
        async with self.stream("ready=true") as socket:
            number = (await wait_for(socket, "ready"))["id"]
            async with self.socket(f"streams/{number}/watch", max_queue=None):
                frame = await echo(socket, 0, random.randint(1, RATE))
            await socket.send("nonsense")
            ending = random.choice(["flush", "close", "cut"])
            if ending == "flush":
                await finish(socket, frame)
            elif ending == "cut":
                await socket.send(signal(frame, RATE)[:-1])
                socket.transport.abort()

    async def resample(self) -> None:
        async with self.stream(f"rate={random.randrange(9000, 48001, 1000)}") as socket:
            await socket.send(signal(0, 2000))
            await finish(socket, 2000)

    async def resume(self) -> None:
        """A keyed stream that is cut off, at times for so long that it goes to disk, or for good."""
        key, frame = uuid4(), 0
        for _ in range(4):
            async with self.stream(f"key={key}&received={frame}") as socket:
                assert (await wait_for(socket, "ready"))["frame"] == frame
                frame = await echo(socket, frame, random.randint(1, RATE))
                socket.transport.abort()
            await asyncio.sleep(IDLE_SECONDS + 1 if random.random() < 0.2 and not self.is_ending else 0.2)
        if random.random() < 0.8:
            async with self.stream(f"key={key}") as socket:
                await finish(socket, frame)

    async def stall(self) -> None:
        """Fills every queue, and reads only once the daemon has given up."""
        async with self.stream("ready=true", max_queue=1) as socket:
            number = (await wait_for(socket, "ready"))["id"]
            sending = asyncio.create_task(socket.send(signal(0, 2**20)))
            while any(s["id"] == number for s in json.loads(await self.request("GET", "/v1/streams"))):
                await asyncio.sleep(1)
            await sending
            assert (await wait_for(socket, "error"))["reason"] == "stalled"

    async def reload(self) -> None:
        if random.random() < 0.2:
            return os.kill(self.pid, SIGHUP)
        await self.request("PUT", "/v1/pipelines/soak", pipeline()[:-1], status=400)
        await self.request("PUT", "/v1/pipelines/soak", pipeline())

    async def borrow(self) -> None:
        """Adds a pipeline, uses it and deletes it."""
        path = f"pipelines/{uuid4()}"
        await self.request("PUT", f"/v1/{path}", pipeline(), status=201)
        assert await self.request("POST", f"/v1/{path}/run?format=f32le", NOISE) == NOISE
        async with self.socket(f"{path}/stream") as socket:
            await self.request("DELETE", f"/v1/{path}", status=204)
            await finish(socket, await echo(socket, 0, 1000))
        await self.request("GET", "/metrics")
