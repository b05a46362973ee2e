// A plan's inputs and outputs, and the frames that pass through them.

import {PulselineError} from "./engine.js";

export const frameSize = (port) => port.shape.reduce((size, axis) => size * axis, 1);

export function unknownName(kind, name, known) {
  const choices = known.map((each) => `'${each}'`).join(", ");
  return new PulselineError(`there is no ${kind} '${name}'; ${choices ? `use one of ${choices}` : "it has none"}`);
}

/** From the rows that web/native/results.h describes. */
export function readEvents(port, bytes) {
  const rows = new Float64Array(bytes.buffer);
  const events = [];
  for (let at = 0; at < rows.length; at += 4) {
    const [start, end, value, channel] = rows.subarray(at, at + 4);
    events.push({start, end, value, channel, label: port.labels[channel] || null});
  }
  return events;
}

/** `samples` as whole frames of an input, in an array of this type. */
export function toFrames(port, samples, Type) {
  const place = `input '${port.name}'`;
  const isArray = Array.isArray(samples) || (ArrayBuffer.isView(samples) && "length" in samples);
  if (!isArray || (Array.isArray(samples) && samples.some((sample) => typeof sample !== "number"))) {
    throw new PulselineError(`${place}: these are not samples; give one flat Float32Array, a frame after a frame`);
  }
  if (samples.length % frameSize(port) !== 0) {
    throw new PulselineError(`${place}: ${samples.length} numbers are not whole frames of [${port.shape.join(", ")}]` +
      `; give a multiple of ${frameSize(port)}, with the channels interleaved`);
  }
  return samples instanceof Type ? samples : Type.from(samples);
}
