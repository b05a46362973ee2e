// From a user's file to frames that suit an input. The daemon decodes it, so it is read as `pulseline run` would.

import {pipelinePath, request} from "../api.js";
import {countOf, formatRate, formatShape, formatSpan} from "../format.js";
import {MOST_VALUES} from "../scope/capture.js";
import {frameSize} from "../scope/signal.js";

/**
 * @typedef {object} Clip
 * @property {Float32Array} values
 * @property {number[]} shape Of a frame.
 * @property {number | null} rate That of audio, or of a table's clock.
 * @property {boolean} isTable
 * @property {string[]} notes
 */

const BROWSER_RATE = 48000;

export const lengthOf = (clip) => clip.values.length / frameSize(clip.shape);

/** The daemon's own .npy: float32, version 1, and with its numbers aligned. */
async function parseNpy(blob) {
  const start = 10 + new DataView(await blob.slice(8, 10).arrayBuffer()).getUint16(0, true);
  const [frames, ...shape] = (await blob.slice(10, start).text()).match(/\((.*)\)/)[1].match(/\d+/g).map(Number);
  const kept = Math.min(frames, Math.floor(MOST_VALUES / frameSize(shape)));
  const values = new Float32Array(await blob.slice(start, start + 4 * kept * frameSize(shape)).arrayBuffer());
  return {values, shape, isCut: kept < frames};
}

/** For what a browser can decode and the daemon cannot, such as AAC and the sound of a video. */
async function decodeHere(file) {
  const sound = await new OfflineAudioContext(1, 1, BROWSER_RATE).decodeAudioData(await file.arrayBuffer());
  const size = sound.numberOfChannels;
  const kept = Math.min(sound.length, Math.floor(MOST_VALUES / size));
  const values = new Float32Array(kept * size);
  for (let channel = 0; channel < size; ++channel) {
    const samples = sound.getChannelData(channel);
    for (let i = 0; i < kept; ++i) values[i * size + channel] = samples[i];
  }
  return {values, shape: [size], isCut: kept < sound.length, rate: BROWSER_RATE, isTable: false, notes: []};
}

async function decode(file, name, query, signal) {
  try {
    const response = await request(`${pipelinePath(name)}/read`, {method: "POST", body: file, query, signal});
    const notes = [response.headers.get("pulseline-warning")].filter(Boolean);
    const rate = Number(response.headers.get("pulseline-rate")) || null;
    return {...await parseNpy(await response.blob()), rate, isTable: response.headers.has("pulseline-table"), notes};
  } catch (refusal) {
    if (refusal.status !== 400 || !/^(audio|video)\//.test(file.type)) throw refusal;
    return decodeHere(file).catch(() => Promise.reject(refusal));
  }
}

/**
 * @param {File} file
 * @param {{input: string, columns: string, rate: number | null}} query
 * @returns {Promise<Clip>}
 */
export async function readClip(file, pipelineName, query, signal) {
  const {isCut, ...clip} = await decode(file, pipelineName, query, signal);
  if (clip.values.length === 0) throw new Error("it has no frames");
  const length = formatSpan(lengthOf(clip), clip.rate);
  if (isCut) clip.notes.push(`only its first ${length} fit in the page; “pulseline run” takes any length`);
  return clip;
}

/** Makes frames of `size` values, each from the position of an old frame and a channel. */
function remap(clip, size, valueAt) {
  const [values, oldSize] = [new Float32Array(lengthOf(clip) * size), frameSize(clip.shape)];
  for (let i = 0; i < values.length; ++i) values[i] = valueAt(Math.floor(i / size) * oldSize, i % size);
  return values;
}

/**
 * Mixes or copies the channels of sound until the frames fit. Only the user can choose among a table's columns.
 * @param {Clip} clip
 * @param {import("../api.js").Port} port
 * @returns {Clip}
 */
export function fitClip(clip, port) {
  const [has, wants] = [frameSize(clip.shape), frameSize(port.shape)];
  const axes = (shape) => shape.filter((length) => length > 1);
  const fitted = (values, ...notes) => ({...clip, values, shape: port.shape, notes: [...clip.notes, ...notes]});
  const {values} = clip;
  if (String(axes(clip.shape)) === String(axes(port.shape))) return fitted(values);
  const isSound = clip.rate && !clip.isTable;
  if (isSound && wants === 1) {
    const mean = (at) => {
      let sum = 0;
      for (let channel = 0; channel < has; ++channel) sum += values[at + channel];
      return sum / has;
    };
    return fitted(remap(clip, 1, mean), `its ${has} channels were mixed into one`);
  }
  if (isSound && has === 1 && wants === 2) return fitted(remap(clip, 2, (at) => values[at]));
  const frames = (shape) =>
    (axes(shape).length > 1 ? `frames of ${formatShape(shape)}` : countOf(frameSize(shape), "channel"));
  const remedy = clip.isTable && has > wants ? "; choose them under Columns" : "";
  throw new Error(`it has ${frames(clip.shape)}, and the input “${port.name}” takes ${frames(port.shape)}${remedy}`);
}

/** Only a stream's first input can be resampled. */
export function checkRate(clip, port) {
  if (!clip.rate || !port.rate || clip.rate === port.rate) return;
  throw new Error(`it is at ${formatRate(clip.rate)}, and the input “${port.name}” takes ${formatRate(port.rate)}`);
}
