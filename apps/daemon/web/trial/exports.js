// Signals and events as files. No name goes into them, so a spreadsheet finds no formula there.

/** @param {import("../scope/signal.js").Signal} signal */
export function toWav(signal) {
  const {size} = signal;
  const [values, rate] = [signal.view(), Math.round(signal.rate)];
  const FLOAT_FORMAT = 3;
  const words = (...numbers) => Uint32Array.from(numbers);
  const halves = (...numbers) => Uint16Array.from(numbers);
  return new Blob([
    "RIFF", words(36 + values.byteLength), "WAVE",
    "fmt ", words(16), halves(FLOAT_FORMAT, size), words(rate, 4 * size * rate), halves(4 * size, 32),
    "data", words(values.byteLength), values,
  ], {type: "audio/wav"});
}

/** Nine digits read back as the same float32. */
const shortest = (value) => Number(value.toPrecision(9));
const toCsv = (rows) => new Blob(rows.map((row) => `${row}\n`), {type: "text/csv"});

/** @param {import("../scope/signal.js").Signal} signal */
export function signalToCsv(signal) {
  const rows = [Array.from({length: signal.size}, (_, channel) => `channel_${channel}`).join()];
  for (let frame = signal.start; frame < signal.end; ++frame) {
    rows.push(Array.from(signal.view(frame, frame + 1), shortest).join());
  }
  return toCsv(rows);
}

/**
 * @param {import("../scope/capture.js").Detection[]} events
 * @param {import("../api.js").Port} port
 */
export function eventsToCsv(events, port) {
  const fields = port.events === "spans" ? ["frame", "time", "end", "value"] : ["frame", "time", "value"];
  const its = events.filter(({output}) => output === port.name);
  return toCsv([fields, ...its.map((event) => fields.map((field) => event[field]))]);
}
