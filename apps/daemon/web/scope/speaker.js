// Plays a signal while it arrives.

import {every} from "../dom.js";

const TICK_MILLISECONDS = 30;
/** Sound is queued this far ahead, to ride out a late message. */
const LEAD_SECONDS = 0.15;
const LONGEST_QUEUE_SECONDS = 0.6;

/**
 * @param {import("./signal.js").Signal} sound
 * @param {AbortSignal} signal Stops it.
 */
export function listen(sound, signal) {
  // At the signal's own rate, pieces join with no seam, and the browser resamples the whole.
  const context = new AudioContext({sampleRate: sound.rate});
  signal.addEventListener("abort", () => context.close());
  const lead = Math.round(LEAD_SECONDS * sound.rate);
  let played = sound.end;
  let next = 0;

  every(TICK_MILLISECONDS, signal, () => {
    const longest = Math.round(LONGEST_QUEUE_SECONDS * sound.rate);
    const from = Math.max(played, sound.start, sound.end - longest);
    const now = Math.ceil(context.currentTime * sound.rate);
    played = sound.end;
    if (from >= sound.end || next - now > longest) return;
    if (next < now) next = now + lead;

    const values = sound.view(from);
    const buffer = context.createBuffer(sound.size, sound.end - from, sound.rate);
    for (let channel = 0; channel < sound.size; ++channel) {
      const samples = buffer.getChannelData(channel);
      for (let i = 0; i < samples.length; ++i) samples[i] = values[i * sound.size + channel] || 0;
    }
    const source = new AudioBufferSourceNode(context, {buffer});
    source.connect(context.destination);
    source.start(next / sound.rate);
    next += buffer.length;
  });
}
