/* global FinalizationRegistry */

import {PulselineError, bytesOf} from "./engine.js";
import {frameSize, readEvents, toFrames, unknownName} from "./ports.js";

/** A long signal goes in by pieces of about this many numbers, since WebAssembly's memory never shrinks. */
const PIECE = 2 ** 18;

const abandoned = new FinalizationRegistry(({engine, handle}) => engine.exports.stream_free(handle));

function joined(pieces, Type) {
  if (pieces.length === 1) return new Type(pieces[0].buffer);
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  pieces.reduce((at, piece) => (whole.set(piece, at), at + piece.length), 0);
  return new Type(whole.buffer);
}

/** index.d.ts has its documentation. */
export class Stream {
  #pipeline;
  #engine;
  #parameters;
  #handle;
  #Type;

  constructor(pipeline, engine, plan, parameters) {
    this.#pipeline = pipeline;
    this.#engine = engine;
    this.#parameters = parameters;
    this.#Type = pipeline.dtype === "float64" ? Float64Array : Float32Array;
    this.#handle = engine.call("stream_new", plan);
    abandoned.register(this, {engine, handle: this.#handle}, this);
  }

  push(samples, {last = false} = {}) {
    const {inputs, outputs} = this.#pipeline;
    const handle = this.#open();
    const signals = this.#signalsIn(samples);
    const pieces = outputs.map(() => []);
    // The inputs are cut at the same instants, whatever their rates.
    const count = Math.max(1, ...signals.map((signal) => Math.ceil(signal.length / PIECE)));
    for (let piece = 0; piece < count; piece++) {
      signals.forEach((signal, input) => {
        const size = frameSize(inputs[input]);
        const edge = (number) => Math.floor(signal.length / size * number / count) * size;
        const part = signal.subarray(edge(piece), edge(piece + 1));
        if (part.length > 0) this.#engine.send(bytesOf(part), "stream_offer", handle, input);
      });
      this.#engine.call("stream_advance", handle, last && piece === count - 1);
      pieces.forEach((taken, output) => {
        this.#engine.call("stream_take", handle, output);
        taken.push(this.#engine.reply());
      });
    }
    const results = outputs.map((port, output) =>
      port.events ? readEvents(port, joined(pieces[output], Uint8Array)) : joined(pieces[output], this.#Type));
    return outputs.length === 1 ? results[0] : Object.fromEntries(outputs.map(({name}, i) => [name, results[i]]));
  }

  flush() {
    return this.push({}, {last: true});
  }

  reset() {
    this.#engine.exports.stream_reset(this.#open());
  }

  set(name, value, ramp = 0) {
    this.#engine.exports.stream_set(this.#open(), this.#parameters.check(name, value, ramp), value, ramp);
  }

  get(name) {
    return this.#engine.exports.stream_get(this.#open(), this.#parameters.find(name));
  }

  active(output) {
    const {outputs} = this.#pipeline;
    const detectors = outputs.filter((each) => each.events);
    const port = detectors.find(({name}) => output === undefined || name === output);
    if (!port) throw unknownName("output of events", output || "", detectors.map(({name}) => name));
    this.#engine.call("stream_active", this.#open(), outputs.indexOf(port));
    return readEvents(port, this.#engine.reply());
  }

  save() {
    this.#engine.call("stream_save", this.#open());
    return this.#engine.reply();
  }

  restore(state) {
    if (!ArrayBuffer.isView(state) && !(state instanceof ArrayBuffer)) {
      throw new PulselineError("this is not a stream's saved state; give the bytes that save returned");
    }
    const bytes = ArrayBuffer.isView(state) ? bytesOf(state) : new Uint8Array(state);
    this.#engine.send(bytes, "stream_restore", this.#open());
  }

  get position() {
    return this.#engine.exports.stream_position(this.#open());
  }

  get warnings() {
    this.#engine.call("stream_warnings", this.#open());
    return this.#engine.replyAsJson();
  }

  close() {
    if (abandoned.unregister(this)) this.#engine.exports.stream_free(this.#handle);
    this.#handle = 0;
  }

  #open() {
    if (this.#handle === 0) throw new PulselineError("the stream has been closed; make another with stream()");
    return this.#handle;
  }

  /** An array for each input. All are checked before any is used. */
  #signalsIn(samples) {
    const {inputs} = this.#pipeline;
    const names = inputs.map(({name}) => name);
    const isByName = samples && Object.getPrototypeOf(samples) === Object.prototype;
    if (!isByName && inputs.length > 1) {
      throw new PulselineError(`it has ${inputs.length} inputs; give them by name, as {${names.join(", ")}}`);
    }
    const given = new Map(isByName ? Object.entries(samples) : [[names[0], samples]]);
    for (const name of given.keys()) if (!names.includes(name)) throw unknownName("input", name, names);
    return inputs.map((port) => toFrames(port, given.has(port.name) ? given.get(port.name) : [], this.#Type));
  }
}
