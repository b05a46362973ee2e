// One signal's chart, with the events drawn over it.

import {html, setText} from "../dom.js";
import {formatNumber} from "../format.js";
import {HeatMap, spectrogram, wideFrames} from "./heat_map.js";
import {AXIS_WIDTH, axisStyle, caption, chartOptions, formatTick, themed, traceColour} from "./lane_style.js";
import {isSound} from "./signal.js";
import {envelope} from "./waveform.js";

/** Wider frames are drawn as a picture. */
const MOST_WAVEFORMS = 12;
const PITCHES = [100, 1000, 10000];

export const hasWaveform = (signal) => signal.size <= MOST_WAVEFORMS && signal.rate > 0;

export class Lane {
  #signal;
  #heatMap = null;
  #picture = null;
  #events = [];
  #canvas = html("canvas", {role: "img"});
  #reading = html("span.reading");
  #chart = null;
  #peak = 0;

  /**
   * @param {import("./signal.js").Signal} signal
   * @param {{wantsSpectrogram: boolean, timeUnit: string | null}} options No unit means no labels of time.
   */
  constructor(signal, {wantsSpectrogram, timeUnit}) {
    this.#signal = signal;
    const traces = hasWaveform(signal) && !wantsSpectrogram ? signal.size : 0;
    this.element = html("figure.lane", {}, caption(signal, traces, this.#reading));
    if (signal.rate === 0) return;  // One frame for the whole signal, which the reading shows.

    if (!hasWaveform(signal)) this.#heatMap = new HeatMap(signal, wideFrames(signal));
    else if (wantsSpectrogram) this.#heatMap = new HeatMap(signal, spectrogram(signal));
    this.#canvas.ariaLabel = `${this.#heatMap ? "Spectrogram" : "Waveform"} of ${signal.name}`;
    this.element.append(html(timeUnit === null ? "div.plot" : "div.plot.timed", {}, this.#canvas));
    this.#chart = new Chart(this.#canvas, this.#configure(timeUnit));
  }

  #configure(timeUnit) {
    const {size, side} = this.#signal;
    const {grid, ticks} = axisStyle();
    const x = {
      type: "linear", grid,
      ticks: {
        ...ticks, display: timeUnit !== null, includeBounds: false, maxRotation: 0, maxTicksLimit: 9, autoSkip: false,
        callback: (time) => `${Number(time.toFixed(6))}${timeUnit}`,
      },
      // Lanes line up only if no label claims room at the sides.
      afterFit: (scale) => Object.assign(scale, {paddingLeft: 0, paddingRight: 0}),
    };
    const y = {
      type: "linear", grid, ticks: {...ticks, maxTicksLimit: 5, callback: formatTick}, ...this.#heatMap?.measure.axis,
      afterFit: (scale) => Object.assign(scale, {width: AXIS_WIDTH}),
      afterBuildTicks(scale) {
        if (scale.type !== "logarithmic") return;
        scale.ticks = PITCHES.filter((value) => value < scale.max).map((value) => ({value}));
      },
    };
    const datasets = Array.from({length: this.#heatMap ? 0 : size}, (_, channel) => {
      const colour = size === 1 && side === "input" ? themed("trace-input") : traceColour(channel);
      const line = {data: [], borderColor: colour, backgroundColor: `${colour}a0`, borderWidth: 1, pointRadius: 0};
      return [{...line, fill: "+1"}, {...line, data: []}];
    }).flat();
    const marks = {
      id: "marks", beforeDatasetsDraw: () => this.#drawPicture(), afterDatasetsDraw: () => this.#drawEvents(),
    };
    return {type: "line", data: {datasets}, options: chartOptions({x, y}), plugins: [marks]};
  }

  /** Where the time axis lies on the page. */
  get bounds() {
    if (!this.#chart?.chartArea) return null;
    const {left} = this.#canvas.getBoundingClientRect();
    return {left: left + this.#chart.chartArea.left, width: this.#chart.chartArea.width};
  }

  /**
   * @param {[number, number]} range Of time.
   * @param {import("./capture.js").Detection[]} events Those in the range.
   */
  draw(range, events) {
    const chart = this.#chart;
    if (!chart) {
      this.read(0);
      return;
    }
    const width = Math.max(chart.width - AXIS_WIDTH, 100);
    this.#events = events;
    if (this.#heatMap) {
      this.#picture = this.#heatMap.paint(range, width);
      setText(this.#reading, this.#picture?.legend ?? "");
    } else {
      this.#trace(range, width);
    }
    Object.assign(chart.options.scales.x, {min: range[0], max: range[1]});
    chart.options.scales.x.ticks.maxTicksLimit = Math.ceil(width / 80) + 1;
    chart.update("none");
  }

  #trace(range, width) {
    const {datasets} = this.#chart.data;
    let peak = 0;
    for (let channel = 0; channel < this.#signal.size; ++channel) {
      const {upper, lower} = envelope(this.#signal, channel, range, width);
      Object.assign(datasets[2 * channel], {data: upper, fill: lower.length > 0 && "+1"});
      datasets[2 * channel + 1].data = lower;
      for (const {y} of [...upper, ...lower]) peak = Math.max(peak, Math.abs(y) || 0);
    }
    if (!isSound(this.#signal.port)) return;
    // Sound is centred, on a scale that holds still until the level has really fallen.
    if (peak > this.#peak || peak < this.#peak / 4) this.#peak = peak;
    const limit = Math.max(this.#peak, 0.001);
    Object.assign(this.#chart.options.scales.y, {suggestedMin: -limit, suggestedMax: limit});
  }

  /** Shows the values at a time, or with null none. */
  read(time) {
    if (this.#heatMap) return;
    const signal = this.#signal;
    const frame = Math.round(time * signal.rate);
    const isHeld = (time !== null || signal.rate === 0) && frame >= signal.start && frame < signal.end;
    const values = isHeld ? [...signal.view(frame, frame + 1).subarray(0, 256)] : [];
    setText(this.#reading, values.map((value) => formatNumber(value, 4)).join(", "));
  }

  #clipped(draw) {
    const {ctx: context, chartArea: area, scales} = this.#chart;
    context.save();
    context.beginPath();
    context.rect(area.left, area.top, area.width, area.height);
    context.clip();
    draw(context, area, (time) => scales.x.getPixelForValue(time));
    context.restore();
  }

  #drawPicture() {
    if (!this.#picture) return;
    const {image, from, to} = this.#picture;
    this.#clipped((context, area, x) => context.drawImage(image, x(from), area.top, x(to) - x(from), area.height));
  }

  #drawEvents() {
    if (this.#events.length === 0) return;
    this.#clipped((context, {top, height}, x) => {
      context.fillStyle = themed("event");
      let previous = NaN;
      for (const {time, end} of this.#events) {
        const left = Math.round(x(time));
        const width = end === undefined ? 1 : Math.max(x(end) - left, 1);
        if (left === previous && width === 1) continue;
        previous = left;
        context.globalAlpha = width > 3 ? 0.18 : 0.45;
        context.fillRect(left, top, width, height);
        context.globalAlpha = 1;
        context.fillRect(left - 2, top, width + 4, 4);
      }
    });
  }

  destroy() {
    this.#chart?.destroy();
  }
}
