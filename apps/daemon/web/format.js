// Numbers as people read them.

const grouped = new Intl.NumberFormat("en", {maximumFractionDigits: 3});

/** To a few significant digits, without trailing zeros. */
export function formatNumber(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const isExtreme = rounded !== 0 && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e7);
  return isExtreme ? rounded.toExponential() : String(rounded);
}

function scaled(value, base, prefixes, unit, digits) {
  const power = Math.min(Math.floor(Math.log(Math.max(value, 1)) / Math.log(base)), prefixes.length - 1);
  return `${formatNumber(value / base ** power, digits)} ${prefixes[power]}${unit}`;
}

export const formatUnit = (value, unit) => scaled(value, 1000, ["", "k", "M", "G", "T"], unit, 3);
export const formatRate = (hertz) => scaled(hertz, 1000, ["", "k", "M"], "Hz", 5);
export const formatBytes = (bytes) => scaled(bytes, 1024, ["", "Ki", "Mi", "Gi"], "B", 3);
export const formatShape = (shape) => `[${shape.join(", ")}]`;
export const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
export const alarmTitle = ({output, channel}) => (channel === undefined ? output : `${output}: ${channel}`);
export const countOf = (count, noun) => `${grouped.format(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatSeconds(seconds) {
  if (seconds < 1) return `${formatNumber(1000 * seconds)} ms`;
  if (seconds < 120) return `${formatNumber(seconds)} s`;
  return seconds < 7200 ? `${formatNumber(seconds / 60)} min` : `${formatNumber(seconds / 3600)} h`;
}

/** A number of frames, as a time if they have a rate. Null stands for the whole signal. */
export function formatSpan(frames, rate) {
  if (frames === null) return "to the end";
  return rate ? formatSeconds(frames / rate) : countOf(frames, "frame");
}

/** The rate of a port or a node, or failing that its ratio to the first input's. */
export function formatPace({rate, ratio: [up, down]}) {
  if (up === 0) return "once";
  if (rate) return formatRate(rate);
  return down === 1 ? `×${up}` : `×${up}/${down}`;
}

/** Multiply-adds for each input frame, as those of a second if the input has a rate. */
export function formatCost(macs, rate) {
  return rate ? formatUnit(macs * rate, "MAC/s") : formatUnit(macs, "MAC");
}
