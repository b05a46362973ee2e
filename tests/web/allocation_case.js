// Runs a node's real callback outside a browser, where V8 will tell how much it has allocated. test_node.py runs this.

/* global globalThis */

import assert from "node:assert/strict";
import {getHeapSpaceStatistics} from "node:v8";
import {load} from "pulseline";

const BLOCKS = 2000;
let Processor, processor;
const {port1, port2} = new MessageChannel();

// The least of Web Audio that a node needs.
globalThis.registerProcessor = (name, given) => (Processor = given);
globalThis.AudioWorkletProcessor = class {
  port = port2;
};
globalThis.AudioWorkletNode = class extends EventTarget {
  port = port1;
  constructor(context, name, options) {
    super();
    processor = new Processor(structuredClone(options));
  }
  disconnect() {}
};
const context = Object.assign(new EventTarget(), {sampleRate: 44100, audioWorklet: {addModule: (url) => import(url)}});

// It resamples, has a live parameter, and gives sound, frames and events.
const node = await (await load({
  parameters: {gain: 1},
  inputs: {x: {channels: 2, rate: 16000}},
  nodes: [
    {name: "sound", op: "mul", value: "$gain"},
    {name: "level", op: "max_pool", size: 64},
    {name: "loud", op: "segments", on: 0.1},
  ],
  outputs: ["sound", "level", "loud"],
})).node(context, {gain: 0.5});

const channels = () => [new Float32Array(128).fill(0.5), new Float32Array(128).fill(0.25)];
const [connected, disconnected, outputs] = [[channels()], [[]], [channels()]];
const youngBytes = () => getHeapSpaceStatistics().find(({space_name}) => space_name === "new_space").space_used_size;

/** The bytes that so many blocks allocate, with the few that the measuring does. */
function allocated(blocks, each) {
  globalThis.gc();
  const before = youngBytes();
  for (let block = 0; block < blocks; block++) each(block % 100 < 50 ? disconnected : connected);
  return youngBytes() - before;
}

const play = (inputs) => processor.process(inputs, outputs);
const memory = processor.exports.memory.buffer;
allocated(100, play);
const overhead = allocated(0, play);
// The smallest object has 12 bytes.
assert.ok(allocated(BLOCKS, play) - overhead < BLOCKS, "the callback allocates");
assert.ok(allocated(BLOCKS, () => outputs[0][0].subarray(1)) - overhead > 12 * BLOCKS, "the measure is blind");
assert.equal(processor.exports.memory.buffer, memory);
assert.ok(Math.abs(outputs[0][0][127] - 0.25) < 1e-3);
node.close();
