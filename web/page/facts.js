// A pipeline's delay, cost and ports.

import {fill, html} from "./dom.js";

const rounded = (number) => number.toLocaleString("en", {maximumSignificantDigits: 3});
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function withPrefix(number, unit) {
  const power = Math.min(Math.max(Math.floor(Math.log10(number) / 3), 0), 4);
  return `${rounded(number / 1000 ** power)} ${["", "k", "M", "G", "T"][power]}${unit}`;
}

/** The frames of the first input that a stream gets through in a second, at best. Other work only slows it. */
async function measureSpeed(pipeline, isWanted) {
  const ROUNDS = 30, ROUND_MILLISECONDS = 25;
  const frames = 4 * pipeline.pulse;
  const noise = ({ratio, channels}) =>
    Float32Array.from({length: Math.ceil(frames * ratio) * channels}, () => (Math.random() - 0.5) / 4);
  const chunk = Object.fromEntries(pipeline.inputs.map((port) => [port.name, noise(port)]));
  // A model with a long hop does all its work in a few pushes, so a round must span several hops.
  const hop = 1 / Math.min(1, ...pipeline.outputs.map(({ratio}) => ratio || 1));
  const stream = pipeline.stream();
  const speeds = [];
  try {
    for (const end = performance.now() + 2000; speeds.length < ROUNDS && performance.now() < end && isWanted();) {
      await new Promise((resolve) => setTimeout(resolve));
      const began = performance.now();
      let done = 0;
      for (; done < 4 * hop || performance.now() - began < ROUND_MILLISECONDS; done += frames) stream.push(chunk);
      speeds.push(1000 * done / (performance.now() - began));
    }
  } catch (error) {
    // Noise does not suit every model: one that takes tokens stops at a fault.
    if (error.name !== "PulselineError") throw error;
  } finally {
    stream.close();
  }
  // Until a model's lookahead has passed, it has less to do.
  return speeds.length > 0 ? Math.max(...speeds.slice(speeds.length >> 1)) : undefined;
}

function delayOf({outputs, inputs: [{rate}]}) {
  const streamed = outputs.filter(({delay}) => delay !== null);
  if (streamed.length === 0) return ["Whole clip", "the result comes at the end"];
  // A listener hears sound late by its delay. A slower result, such as a score, comes once its lookahead has.
  const lateness = ({delay, lookahead, ratio}) => (ratio < 1 ? lookahead : delay / ratio);
  const frames = Math.round(Math.max(...streamed.map(lateness)));
  if (!rate) return [counted(frames, "frame"), "of the input"];
  return [`${rounded(1000 * frames / rate)} ms`, `${counted(frames, "frame")} at ${withPrefix(rate, "Hz")}`];
}

function speedOf({inputs: [{rate}]}, speed) {
  if (!speed) return ["Unknown", "it does not take noise"];
  if (!rate) return [withPrefix(speed, ""), "frames a second here"];
  return [`${rounded(speed / rate)}×`, "real time, on this device"];
}

function describePort({name, shape, channels, labels, rate, events}) {
  const isRow = shape.filter((size) => size !== 1).length <= 1;
  const frame = events ? "events" : isRow ? counted(channels, "channel") : `frames of ${shape.join(" × ")}`;
  const names = labels.length > 0 && labels.length <= 8 ? ` (${labels.join(", ")})` : "";
  return `${name}: ${frame}${names}${rate && !events ? ` at ${withPrefix(rate, "Hz")}` : ""}`;
}

/** Resolves once the speed has been measured, or `isWanted` has turned false. */
export async function showFacts(figures, ports, pipeline, isWanted) {
  const {inputs, outputs, macsPerFrame, streamBytes, weightBytes} = pipeline;
  const [{rate}] = inputs;
  const row = (kind) => (port) => [html("dt", {}, kind), html("dd", {}, describePort(port))];
  fill(ports, ...inputs.flatMap(row("Input")), ...outputs.flatMap(row("Output")));

  const figure = (label, [value, detail]) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, value), html("dd", {}, detail));
  const show = (speed) => fill(figures,
    figure("Delay", delayOf(pipeline)),
    figure("Speed", speed),
    figure("Work", [withPrefix(macsPerFrame * (rate ?? 1), ""), `multiply-adds a ${rate ? "second" : "frame"}`]),
    figure("Memory", [withPrefix(streamBytes + weightBytes, "B"), "weights and one stream"]));
  show(["…", "measuring"]);
  const speed = await measureSpeed(pipeline, isWanted);
  if (isWanted()) show(speedOf(pipeline, speed));
}
