"""Streams a 16-bit WAV through a daemon, prints its messages, and saves the first output as raw float32.

python stream_wav.py ws://127.0.0.1:8700/v1/pipelines/overdrive/stream guitar.wav out.f32le
"""

import asyncio
import json
import os
import sys
import wave

from websockets.asyncio.client import ClientConnection, connect


async def send(socket: ClientConnection, wav: wave.Wave_read) -> None:
    while frames := wav.readframes(1024):
        await socket.send(frames)
    await socket.send(json.dumps({"type": "flush"}))


async def main(url: str, source: str, target: str) -> None:
    token = os.environ.get("PULSELINE_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with wave.open(source) as wav, open(target, "wb") as output:
        if wav.getsampwidth() != 2:
            sys.exit(f"{source}: this example takes 16-bit samples; 'pulseline run --remote' takes any")
        url += f"?format=s16le&rate={wav.getframerate()}"
        async with connect(url, additional_headers=headers, ping_interval=None) as socket:
            # Read while sending: the daemon stops taking input from a client that leaves its results unread.
            sender = asyncio.create_task(send(socket, wav))
            async for message in socket:
                if isinstance(message, bytes):
                    output.write(message)
                else:
                    print(message)
            await sender


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
