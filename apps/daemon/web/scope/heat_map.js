// Pictures with time across: a signal's spectrogram, or its own frames if they are wide.

import {formatNumber} from "../format.js";
import {isSound, spectraOf} from "./signal.js";
import {Spectrum} from "./spectrum.js";
import {columnsOf} from "./waveform.js";

const MOST_COLUMNS = 640;
const MOST_ROWS = 160;
const DECIBEL_RANGE = 80;
const LOWEST_PITCH = 40;

/**
 * @typedef {object} Measure
 * @property {number} rows
 * @property {{type: string, min: number, max: number}} axis
 * @property {boolean} isDecibels
 * @property {number} reach How many frames past its own a column depends on.
 * @property {(from: number, to: number) => Float32Array} column Of frames [from, to), from the bottom up.
 */

const decibels = (power) => 10 * Math.log10(power + 1e-20);

/** Each row takes the greatest of the bins from its edge to the next row's. */
function pool(bins, rows, edge) {
  return Float32Array.from({length: rows}, (_, row) => {
    const first = Math.min(Math.round(edge(row / rows)), bins.length - 1);
    const end = Math.min(Math.round(edge((row + 1) / rows)), bins.length);
    let greatest = bins[first];
    for (let bin = first + 1; bin < end; ++bin) greatest = Math.max(greatest, bins[bin]);
    return greatest;
  });
}

/** @returns {Measure} */
export function spectrogram(signal) {
  const isLogarithmic = isSound(signal.port);
  const spectrum = new Spectrum(Math.min(2 ** Math.max(7, Math.round(Math.log2(signal.rate / 25))), 4096));
  const [bins, max] = [spectrum.size / 2, signal.rate / 2];
  const rows = isLogarithmic ? MOST_ROWS : bins;
  const edge = (height) => bins * (isLogarithmic ? (LOWEST_PITCH / max) ** (1 - height) : height);
  return {
    rows, isDecibels: true, reach: bins,
    axis: isLogarithmic ? {type: "logarithmic", min: LOWEST_PITCH, max} : {type: "linear", min: 0, max},
    column(from, to) {
      const powers = new Float32Array(bins);
      const centre = Math.floor((from + to) / 2);
      for (let channel = 0; channel < signal.size; ++channel) spectrum.add(powers, signal, channel, centre);
      return pool(powers, rows, edge).map(decibels);
    },
  };
}

/** Frames that are spectra, against Hz and in decibels. Channels are laid over each other. @returns {Measure} */
function spectra(signal) {
  const {bins, isComplex} = spectraOf(signal.port);
  const rows = Math.min(bins, MOST_ROWS);
  return {
    rows, isDecibels: true, reach: 0, axis: {type: "linear", min: 0, max: bins * signal.port.bin_width},
    column(from, to) {
      const values = signal.view(from, to);
      const greatest = new Float32Array(bins).fill(-Infinity);
      let isDecibels = false;
      for (let i = 0; i < values.length / (isComplex ? 2 : 1); ++i) {
        const value = isComplex ? values[2 * i] ** 2 + values[2 * i + 1] ** 2 : values[i];
        if (value > greatest[i % bins]) greatest[i % bins] = value;
        isDecibels ||= value < 0;
      }
      const column = pool(greatest, rows, (height) => height * bins);
      return isDecibels ? column : column.map(decibels);
    },
  };
}

/** Frames of [..., 2] are taken as complex. @returns {Measure} */
export function wideFrames(signal) {
  if (signal.port.bin_width) return spectra(signal);
  const isComplex = signal.port.shape.findLast((length) => length > 1) === 2;
  const length = isComplex ? signal.size / 2 : signal.size;
  const rows = Math.min(length, MOST_ROWS);
  return {
    rows, isDecibels: isComplex, reach: 0, axis: {type: "linear", min: 0, max: length},
    column(from, to) {
      const values = signal.view(from, to);
      const greatest = new Float32Array(length).fill(-Infinity);
      for (let i = 0; i < (to - from) * length; ++i) {
        const value = isComplex ? values[2 * i] ** 2 + values[2 * i + 1] ** 2 : values[i];
        if (value > greatest[i % length]) greatest[i % length] = value;
      }
      const column = pool(greatest, rows, (height) => height * length);
      return isComplex ? column.map(decibels) : column;
    },
  };
}

/** 256 pixels that grow evenly lighter. */
function makePalette() {
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  const stops = ["#0a0f1c", "#1b2a5c", "#17698a", "#1fae9b", "#a5dc6b", "#fff6c2"];
  stops.forEach((colour, at) => gradient.addColorStop(at / (stops.length - 1), colour));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

const PALETTE = makePalette();

export class HeatMap {
  #signal;
  #step = 0;
  /** The finished columns that are in view, so that a scrolling picture computes only the new ones. */
  #columns = new Map();

  /** @param {Measure} measure */
  constructor(signal, measure) {
    this.#signal = signal;
    this.measure = measure;
  }

  /** @returns {{image: OffscreenCanvas, from: number, to: number, legend: string} | null} */
  paint(range, width) {
    const signal = this.#signal;
    const {rows, reach, isDecibels} = this.measure;
    const {step, first, last} = columnsOf(signal, range, Math.min(width, MOST_COLUMNS));
    if (first === last) return null;
    const known = step === this.#step ? this.#columns : new Map();
    [this.#step, this.#columns] = [step, new Map()];

    let [low, high] = [Infinity, -Infinity];
    const columns = Array.from({length: last - first}, (_, x) => {
      const [from, to] = [(first + x) * step, (first + x + 1) * step];
      const column = known.get(from) ?? this.measure.column(Math.max(from, signal.start), Math.min(to, signal.end));
      if (to + reach <= signal.end) this.#columns.set(from, column);
      for (const value of column) {
        if (value < low && value > -Infinity) low = value;
        if (value > high && value < Infinity) high = value;
      }
      return column;
    });
    if (isDecibels) {
      high = Math.max(10 * Math.ceil(high / 10), -100);
      low = high - DECIBEL_RANGE;
    }

    const data = new ImageData(columns.length, rows);
    const pixels = new Uint32Array(data.data.buffer);
    const gain = 255 / (high - low || 1);
    columns.forEach((column, x) => {
      for (let row = 0; row < rows; ++row) {
        pixels[(rows - 1 - row) * columns.length + x] = PALETTE[Math.max(0, (column[row] - low) * gain) | 0];
      }
    });
    const image = new OffscreenCanvas(columns.length, rows);
    image.getContext("2d").putImageData(data, 0, 0);
    const legend = `${formatNumber(low)} to ${formatNumber(high)}${isDecibels ? " dB" : ""}`;
    return {image, from: (first * step) / signal.rate, to: (last * step) / signal.rate, legend};
  }
}
