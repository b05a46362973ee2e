// A signal whose frames are spectra: the newest in view, or the one under the pointer, against Hz.

import {html, setText} from "../dom.js";
import {formatNumber} from "../format.js";
import {AXIS_WIDTH, axisStyle, caption, chartOptions, formatTick, traceColour} from "./lane_style.js";
import {spectraOf} from "./signal.js";

const MOST_TRACES = 12;
/** A logarithmic axis goes down to this share of the peak. */
const FLOOR = 1e-8;

export class SpectrumLane {
  #signal;
  #reading = html("span.reading");
  #chart;
  #end = 0;
  #pointed = null;

  /** @param {import("./signal.js").Signal} signal */
  constructor(signal) {
    this.#signal = signal;
    const {channels, bins} = spectraOf(signal.port);
    const traces = Math.min(channels, MOST_TRACES);
    const canvas = html("canvas", {role: "img", "aria-label": `Spectrum of ${signal.name}`});
    this.element = html("figure.lane", {}, caption(signal, traces, this.#reading), html("div.plot.timed", {}, canvas));

    const {grid, ticks} = axisStyle();
    const x = {
      type: "linear", grid, min: 0, max: (bins - 1) * signal.port.bin_width,
      ticks: {...ticks, includeBounds: false, maxRotation: 0, callback: (hertz) => `${formatTick(hertz)} Hz`},
    };
    const y = {
      type: "linear", grid, ticks: {...ticks, maxTicksLimit: 5, callback: formatTick},
      afterFit: (scale) => Object.assign(scale, {width: AXIS_WIDTH}),
      afterBuildTicks(scale) {
        const isDecade = ({value}) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-6;
        if (scale.type === "logarithmic") scale.ticks = scale.ticks.filter(isDecade);
      },
    };
    const datasets = Array.from({length: traces}, (_, channel) =>
      ({data: [], borderColor: traceColour(channel), borderWidth: 1, pointRadius: 0}));
    this.#chart = new Chart(canvas, {type: "line", data: {datasets}, options: chartOptions({x, y})});
  }

  /** @param {[number, number]} range Of time. */
  draw([, end]) {
    this.#end = end;
    this.#show();
  }

  read(time) {
    this.#pointed = time;
    this.#show();
  }

  #show() {
    const signal = this.#signal;
    if (signal.start === signal.end) return;
    const wanted = Math.floor((this.#pointed ?? this.#end) * signal.rate);
    const frame = Math.max(signal.start, Math.min(wanted, signal.end - 1));
    const values = signal.view(frame, frame + 1);
    const {bins, isComplex} = spectraOf(signal.port);
    const level = (at) => (isComplex ? Math.hypot(values[2 * at], values[2 * at + 1]) : values[at]);

    const {datasets} = this.#chart.data;
    const traces = datasets.map((_, channel) =>
      Array.from({length: bins}, (__, bin) => ({x: bin * signal.port.bin_width, y: level(channel * bins + bin)})));
    const points = traces.flat();
    const peak = points.reduce((best, point) => (point.y > best.y ? point : best));
    // Powers span many decades. Anything with a negative value is in decibels already.
    const isLogarithmic = peak.y > 0 && !points.some(({y}) => y < 0);
    if (isLogarithmic) for (const point of points) point.y = Math.max(point.y, FLOOR * peak.y);
    traces.forEach((data, channel) => Object.assign(datasets[channel], {data}));
    this.#chart.options.scales.y.type = isLogarithmic ? "logarithmic" : "linear";
    this.#chart.update("none");
    setText(this.#reading, `peak ${formatNumber(peak.y, 4)} at ${formatNumber(peak.x, 4)} Hz`);
  }

  destroy() {
    this.#chart.destroy();
  }
}
