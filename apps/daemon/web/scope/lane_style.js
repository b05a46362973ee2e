// What the lanes' charts have in common.

import {html} from "../dom.js";
import {formatNumber, formatPace, formatShape} from "../format.js";
import {spectraOf} from "./signal.js";

export const AXIS_WIDTH = 48;
const COLOURS = 6;

export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const traceColour = (channel) => themed(`trace-${channel % COLOURS}`);

export const formatTick = (value) =>
  (Math.abs(value) >= 1000 ? `${formatNumber(value / 1000, 4)}k` : formatNumber(value, 4));

export function axisStyle() {
  return {
    grid: {color: themed("grid"), drawBorder: false, drawTicks: false},
    ticks: {color: themed("muted"), padding: 6, font: {size: 11, family: themed("font")}},
  };
}

export function chartOptions(scales) {
  return {
    animation: false, parsing: false, normalized: true, maintainAspectRatio: false, events: [], scales,
    layout: {autoPadding: false, padding: {right: 18}}, elements: {line: {borderJoinStyle: "bevel"}},
    plugins: {legend: false, tooltip: false},
  };
}

/** The signal's name, and a legend for so many traces: their labels, or else their numbers from 0. */
export function caption({name, side, port}, traces, reading) {
  const names = port.spectrum_labels ?? port.labels;
  const count = port.spectrum_labels ? spectraOf(port).channels : traces;
  const labels = names?.length === count ? names : null;
  const legend = Array.from({length: traces > 1 || labels ? traces : 0}, (_, channel) => {
    const key = html("span.key", {}, labels?.[channel] ?? String(channel));
    key.style.borderColor = traces === 1 && side === "input" ? themed("trace-input") : traceColour(channel);
    return key;
  });
  return html("figcaption", {}, html(`span.side.${side}`, {}, side), html("strong", {}, name),
    html("span", {}, `${formatShape(port.shape)} ${formatPace(port)}`), ...legend, reading);
}
