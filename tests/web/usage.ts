// test_node.py has TypeScript check this against the package's types.

import { load, PulselineError, type SignalEvent } from "pulseline";

declare const context: AudioContext;
declare const microphone: MediaStreamAudioSourceNode;

const pipeline = await load(fetch("amp.nam"), { pulse: 128, files: { "room.wav": fetch("room.wav") } });
const stream = pipeline.stream({ gain: 2 });
const samples: Float32Array = stream.push(new Float32Array(128));
stream.restore(stream.save());

const detector = await load<{ speech: SignalEvent[] }>({ nodes: [{ op: "segments", on: 0.5 }] });
const start: number = detector.run(samples).speech[0].start;

const node = await pipeline.node(context);
microphone.connect(node).connect(context.destination);
node.addEventListener("event", ({ detail }) => detail.end - start);
node.addEventListener("fault", ({ detail }) => detail instanceof PulselineError);

// @ts-expect-error A pulse is a number.
await load("{}", { pulse: "128" });
// @ts-expect-error Text is not samples.
stream.push("0.5");
