// Something to listen to at once: plucked strings, by Karplus and Strong's method.

const BEAT_SECONDS = 0.28;
const BEATS = 16;
const LOW_E = 82.41;
/** Each is the beat that it falls on, its semitones above the low E, and the beats that it rings for. */
const NOTES = [
  [0, 0, 2], [0, 7, 2], [2, 12, 1], [3, 10, 1], [4, 3, 2], [4, 10, 2], [6, 15, 1], [7, 12, 1],
  [8, 5, 3], [8, 12, 3], [11, 17, 1], [12, 15, 1], [13, 12, 1], [14, 10, 1], [15, 7, 1],
];

/** Noise goes round a loop one period long, and each turn averages its neighbours. */
function pluck(samples, rate, frequency) {
  let smooth = 0;
  const loop = Float32Array.from({length: Math.round(rate / frequency + 0.5)}, () =>
    (smooth += (Math.random() - 0.5 - smooth) / 4));
  const mean = loop.reduce((sum, each) => sum + each) / loop.length;
  for (let t = 0; t < samples.length; t++) {
    const at = t % loop.length;
    const fade = Math.min(1, (samples.length - t) / (0.03 * rate));
    samples[t] += 0.8 * fade * (loop[at] - mean);
    loop[at] = mean + 0.498 * (loop[at] + loop[(at + 1) % loop.length] - 2 * mean);
  }
}

export function riff({sampleRate}) {
  const frameOf = (beat) => Math.round(beat * BEAT_SECONDS * sampleRate);
  const buffer = new AudioBuffer({length: frameOf(BEATS), sampleRate});
  for (const [beat, semitones, length] of NOTES) {
    const samples = buffer.getChannelData(0).subarray(frameOf(beat), frameOf(beat + length));
    pluck(samples, sampleRate, LOW_E * 2 ** (semitones / 12));
  }
  return buffer;
}
