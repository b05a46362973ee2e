// A signal's channels as points for the chart.

/**
 * Frames `step` at a time, on a grid that starts at frame 0, so that a scrolling picture does not shimmer.
 * @param {import("./signal.js").Signal} signal
 * @returns {{step: number, first: number, last: number}} Column c covers frames from c x step; `last` is one past.
 */
export function columnsOf(signal, [from, to], width) {
  // Rounding first keeps the step steady while the span's last bits change.
  const step = Math.max(1, Math.ceil(Math.round((to - from) * signal.rate) / width));
  const first = Math.floor(Math.max(from * signal.rate, signal.start) / step);
  const last = Math.ceil(Math.min(to * signal.rate + 1, signal.end) / step);
  return {step, first, last: Math.max(first, last)};
}

/**
 * The greatest and the least value in each column, so that a lone spike always shows. NaN leaves a gap.
 * @returns {{upper: {x: number, y: number}[], lower: {x: number, y: number}[]}} No `lower` if they are the same.
 */
export function envelope(signal, channel, range, width) {
  const {step, first, last} = columnsOf(signal, range, width);
  const {values, size} = signal;
  const [upper, lower] = [[], []];
  for (let column = first; column < last; ++column) {
    const end = signal.offset(Math.min((column + 1) * step, signal.end));
    let [low, high] = [Infinity, -Infinity];
    for (let at = signal.offset(Math.max(column * step, signal.start)) + channel; at < end; at += size) {
      if (values[at] < low) low = values[at];
      if (values[at] > high) high = values[at];
    }
    const x = (column * step) / signal.rate;
    upper.push({x, y: Number.isFinite(high) ? high : NaN});
    if (step > 1) lower.push({x, y: Number.isFinite(low) ? low : NaN});
  }
  return {upper, lower};
}
