// The latest from each output that is not sound.

import {fill, html} from "./dom.js";

const MOST_CHANNELS = 8;
const rounded = (number) => String(Number(number.toPrecision(3)));

function describeFrame(frame, labels) {
  if (frame.length <= MOST_CHANNELS) {
    return Array.from(frame, (value, channel) => `${labels[channel] ?? ""} ${rounded(value)}`.trim()).join(", ");
  }
  const top = frame.reduce((best, value, channel) => (value > frame[best] ? channel : best), 0);
  return `the greatest is ${labels[top] ?? `number ${top}`}, at ${rounded(frame[top])}`;
}

export function showReadings(list, pipeline, node) {
  const cells = new Map();
  const show = (output, text) => {
    if (!cells.has(output)) list.append(html("dt", {}, output), cells.set(output, html("dd")).get(output));
    cells.get(output).textContent = text;
  };
  fill(list);
  node.addEventListener("frames", ({detail: {output, frames}}) => {
    const {channels, labels} = pipeline.outputs.find(({name}) => name === output);
    show(output, describeFrame(frames.subarray(-channels), labels));
  });
  node.addEventListener("event", ({detail: {output, start, end, value, label}}) => {
    const seconds = (frame) => `${(frame / node.context.sampleRate).toFixed(2)} s`;
    const when = end > start ? `from ${seconds(start)} to ${seconds(end)}` : `at ${seconds(start)}`;
    show(output, `${label ? `${label}: ` : ""}${rounded(value)} ${when}`);
  });
}
