// All that the page has seen of one stream.

import {frameSize, isSound, Signal} from "./signal.js";

/** For each signal: of a file, and of a live stream. */
export const MOST_VALUES = 1 << 25;
const MOST_LIVE_VALUES = 1 << 21;
const MOST_LIVE_FRAMES = 1 << 20;
const MOST_EVENTS = 100000;

/** @typedef {{output: string, frame: number, time: number, end?: number, value: number,
 *   channel?: string | number}} Detection */

export class Capture {
  /** @type {Detection[]} */
  events = [];
  /** @type {Detection[]} The segments that are going on, which have no end or value yet. */
  alarms = [];
  /** Counts changes. */
  version = 0;
  /** Whether the stream was flushed, and not cut off. */
  isComplete = false;

  /** @param {{inputs: import("../api.js").Port[], outputs: import("../api.js").Port[]}} ports */
  constructor({inputs, outputs, alarms = []}, isLive) {
    const make = (port, side) => {
      const frames = Math.ceil((isLive ? MOST_LIVE_VALUES : MOST_VALUES) / frameSize(port.shape));
      return new Signal(port, side, isLive ? Math.min(frames, MOST_LIVE_FRAMES) : frames);
    };
    this.inputs = inputs.map((port) => make(port, "input"));
    this.outputs = outputs.filter((port) => !port.events).map((port) => make(port, "output"));
    this.eventPorts = outputs.filter((port) => port.events);
    /** If not, times are frames of the first input. */
    this.hasRate = Boolean(inputs[0].rate);
    for (const alarm of alarms) this.add({...alarm, type: "active", active: true});
  }

  get signals() {
    return [...this.inputs, ...this.outputs];
  }

  /** The signals that can be heard, with the outputs first. */
  get sounds() {
    return [...this.outputs, ...this.inputs].filter((signal) => isSound(signal.port));
  }

  /** The times between which there are frames. */
  get extent() {
    const filled = this.signals.filter((signal) => signal.rate > 0 && signal.end > signal.start);
    if (filled.length === 0) return [0, 0];
    return [filled[0].start / filled[0].rate, Math.max(...filled.map(({end, rate}) => end / rate))];
  }

  addInputs(blocks) {
    this.inputs.forEach((signal, at) => signal.write(signal.end, blocks[at]));
    ++this.version;
  }

  addFirstOutput(values) {
    this.outputs[0].write(this.outputs[0].end, values);
    ++this.version;
  }

  /** Takes any text message of the daemon's. */
  add(message) {
    const named = (list, wanted) => list.find(({name}) => name === wanted);
    const detection = () => {
      const {rate, ratio: [up, down]} = named(this.eventPorts, message.output);
      const scale = rate ? 1 : down / up;
      return {...message, time: message.time * scale, end: message.end && message.end * scale};
    };
    if (message.type === "event") {
      if (this.events.length >= 2 * MOST_EVENTS) this.events.splice(0, MOST_EVENTS);
      this.events.push(detection());
    } else if (message.type === "active") {
      const isOther = ({output, channel}) => output !== message.output || channel !== message.channel;
      const others = this.alarms.filter(isOther);
      this.alarms = message.active ? [...others, detection()] : others;
    } else if (message.frames) {
      const signal = named(message.type === "input" ? this.inputs : this.outputs, message.input ?? message.output);
      signal.write(message.start, message.frames.flat().map((value) => value ?? NaN));
    } else if (message.type === "end") {
      this.isComplete = true;
    }
    ++this.version;
  }

  /** A copy that no later frames reach. */
  freeze() {
    const [inputs, outputs] = [this.inputs, this.outputs].map((signals) => signals.map((signal) => signal.copy()));
    return Object.assign(Object.create(Capture.prototype), this, {inputs, outputs, events: [...this.events]});
  }
}
