// What a program sees of load, pipelines and streams. test_node.py runs this.

import assert from "node:assert/strict";
import {test} from "node:test";
import {PulselineError, load} from "pulseline";

const mono = (nodes, more) => ({inputs: {x: {channels: 1, rate: 8000}}, nodes, ...more});
const noise = (length) => Float32Array.from({length}, (_, t) => Math.sin(t * t));
const joined = (parts) => Float32Array.from(parts.flatMap((part) => [...part]));
const refusal = (message) => (error) => (assert.match(error.message, message), error instanceof PulselineError);

const CENTRED = mono([{op: "conv", weights: [[[1, 2, 3]]], padding: [1, 1]}]);
const GAIN = mono([{op: "mul", value: "$gain"}], {parameters: {gain: {value: 1, min: 0, max: 4, unit: "x"}}});

test("a push gives the frames that are ready, and a flush the rest", async () => {
  const stream = (await load(CENTRED)).stream();
  assert.deepEqual(stream.push(Float32Array.of(1, 0, 0)), Float32Array.of(2, 1));
  assert.deepEqual(stream.push([10]), Float32Array.of(30));
  assert.equal(stream.position, 4);
  assert.deepEqual(stream.flush(), Float32Array.of(20));
  assert.throws(() => stream.push([1]), refusal(/has been flushed; call reset/));
  stream.reset();
  assert.deepEqual(stream.push([1, 0], {last: true}), Float32Array.of(2, 1));
  stream.close();
  stream.close();
  assert.throws(() => stream.push([1]), refusal(/has been closed/));
});

test("it describes its ports and parameters", async () => {
  const {outputs, pulse, macsPerFrame} = await load(CENTRED, {pulse: 5});
  const [{shape, rate, ratio, lookahead, delay, events}] = outputs;
  assert.deepEqual([pulse, macsPerFrame], [5, 3]);
  assert.deepEqual([shape, rate, ratio, lookahead, delay, events], [[1], 8000, 1, 1, 1, false]);
  assert.deepEqual((await load(GAIN)).parameters, [{name: "gain", value: 1, min: 0, max: 4, unit: "x"}]);
});

test("the bits do not depend on the chunks, even as a filter dies away", async () => {
  const pipeline = await load(mono([{op: "iir", frequency: 2000, order: 4}, {op: "stft", size: 64}]));
  const signal = joined([noise(500), new Float32Array(3000), noise(500)]);
  const stream = pipeline.stream();
  const parts = [];
  for (let at = 0, size = 0; at < signal.length; at += size) {
    size = (size * 7 + 3) % 101;
    parts.push(stream.push(signal.subarray(at, at + size)));
  }
  assert.deepEqual(joined([...parts, stream.flush()]), pipeline.run(signal));
});

test("results outlive growth of the memory, and a long signal goes through whole", async () => {
  const large = await load(mono([{op: "delay", seconds: 100}]));
  const stream = large.stream();
  const first = stream.push([1, 2]);
  const others = [large.stream(), large.stream()];
  assert.deepEqual([first.length, stream.push([3]).length, others.length], [2, 1, 2]);
  const long = noise(700001);
  assert.deepEqual((await load(GAIN)).run(long, {gain: 2}), long.map((sample) => 2 * sample));
});

test("a stream that does not fit in memory is refused", async () => {
  // Its delay line is a megabyte short of 2 GiB, and so within the limit on a stream.
  const pipeline = await load({inputs: {x: {channels: 32, rate: 8000}}, nodes: [{op: "delay", seconds: 2096}]});
  assert.throws(() => pipeline.stream(), refusal(/not enough memory/));
});

test("a parameter changes at once, or along a ramp", async () => {
  const stream = (await load(GAIN)).stream({gain: 0});
  assert.deepEqual(stream.push([1]), Float32Array.of(0));
  stream.set("gain", 4, 4);
  assert.equal(stream.get("gain"), 4);
  const ramp = stream.push(new Float32Array(6).fill(1));
  assert.deepEqual([ramp[2] - ramp[1], ramp[5]], [1, 4]);
  assert.throws(() => stream.set("gian", 1), refusal(/no parameter 'gian'; did you mean 'gain'/));
  assert.throws(() => stream.set("gain", 5), refusal(/gain.*4/));
  assert.throws(() => stream.set("gain", NaN), refusal(/give a finite value/));
  assert.throws(() => stream.set("gain", 1, -1), refusal(/a ramp of 0 or more/));
  assert.equal(stream.get("gain"), 4);
});

test("several ports go by name, and an input that is ahead waits", async () => {
  const stream = (await load({
    dtype: "float64",
    inputs: {a: {channels: 2}, b: {channels: 2}},
    nodes: [{name: "sum", op: "add", inputs: ["a", "b"]}, {name: "size", op: "abs"}],
    outputs: ["sum", "size"],
  })).stream();
  assert.deepEqual(stream.push({a: [1, -2, 3, 4]}), {sum: new Float64Array(), size: new Float64Array()});
  assert.throws(() => stream.push({a: [9, 9], b: [1]}), refusal(/input 'b': 1 numbers are not whole frames of \[2\]/));
  assert.throws(() => stream.push({c: []}), refusal(/no input 'c'; use one of 'a', 'b'/));
  assert.throws(() => stream.push([1, 2]), refusal(/give them by name/));
  assert.throws(() => stream.push({b: [[1], [2]]}), refusal(/one flat Float32Array/));
  assert.deepEqual(stream.push({b: [1e-12, 0, 0, 0, 0, 0]}).size, Float64Array.of(1 + 1e-12, 2, 3, 4));
});

test("events have their channel, and a segment is active before it ends", async () => {
  const stream = (await load({
    inputs: {x: {channels: ["left", "right"], rate: 10}},
    nodes: [{op: "segments", on: 0.5}],
  })).stream();
  assert.deepEqual(stream.push([0, 0, 0, 1, 0, 2]), []);
  const event = {start: 1, end: 3, value: 2, channel: 1, label: "right"};
  assert.deepEqual(stream.active(), [event]);
  assert.deepEqual(stream.push([0, 0], {last: true}), [event]);
});

test("NaNs are replaced, with a warning", async () => {
  const stream = (await load(GAIN)).stream();
  assert.deepEqual(stream.push([NaN, 1]), Float32Array.of(0, 1));
  assert.match(stream.warnings.join(), /NaN/);
});

test("a source may be any kind of contents", async () => {
  const text = JSON.stringify(CENTRED);
  const padded = new TextEncoder().encode(`##${text}##`);
  const sources = [text, `\ufeff// A comment\r\n${text}`, padded.subarray(2, -2), padded.slice(2, -2).buffer,
    new Blob([text]), new Response(text), Promise.resolve(text), mono([{op: "fir", taps: Float32Array.of(2)}])];
  for (const source of sources) assert.deepEqual((await load(source)).run([1]), Float32Array.of(2));
  await assert.rejects(load("amp.nam"), refusal(/amp.nam: this is a name/));
  await assert.rejects(load(new Response("", {status: 404})), refusal(/answered 404/));
  await assert.rejects(load(undefined), refusal(/not a file's contents/));
  await assert.rejects(load(text, {puls: 3}), refusal(/'puls'.*did you mean 'pulse'/));
  await assert.rejects(load(text, {limits: {nodes: 1}}), refusal(/the limit 'nodes' is 1/));
});

test("a file is found by its path or its name, but one file never serves for two", async () => {
  const filters = (...paths) => mono(paths.map((taps) => ({op: "fir", taps})));
  const gain = async (source, files) => (await load(source, {files})).run([1])[0];
  assert.equal(await gain(filters("../taps/a.txt"), {"a.txt": "2.5"}), 2.5);
  assert.equal(await gain(filters("l/a.txt", "r/a.txt"), new Map([["./l/a.txt", "2"], ["r/a.txt", "3"]])), 6);
  await assert.rejects(gain(filters("l/a.txt", "r/a.txt"), {"a.txt": "2"}), {missingFile: "r/a.txt"});
  await assert.rejects(gain(filters("a.txt")), refusal(/a.txt: this file was not given; add it to `files`/));
});

test("a length in saved state does not wrap at 32 bits", async () => {
  const stream = (await load(CENTRED)).stream();
  const state = stream.save();
  stream.restore(state);
  // The body's length follows the magic and the version, as 8 bytes each.
  state[16 + 4] = 1;
  assert.throws(() => stream.restore(state), refusal(/truncated/));
});
