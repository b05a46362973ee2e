// The frames of one input or output, or the most recent of them.

const LEAST_SOUND_RATE = 4000;

export const frameSize = (shape) => shape.reduce((product, length) => product * length, 1);

/** Whether a speaker could play the port, or a microphone feed it. */
export const isSound = ({shape, rate, events}) => !events && frameSize(shape) <= 2 && rate >= LEAST_SOUND_RATE;

/** How the frame of a port with a `bin_width` is laid out: [channels, bins], with a last axis of 2 if complex. */
export function spectraOf({shape}) {
  const isComplex = shape.length > 1 && shape.at(-1) === 2;
  const bins = shape.at(isComplex ? -2 : -1);
  return {isComplex, bins, channels: frameSize(shape) / bins / (isComplex ? 2 : 1)};
}

export class Signal {
  /** Frames [start, end) are held, from the beginning of `values`. */
  start = 0;
  end = 0;
  values = new Float32Array(0);

  /**
   * @param {import("../api.js").Port} port
   * @param {"input" | "output"} side
   * @param {number} mostFrames It keeps at least this many, and at most twice as many.
   */
  constructor(port, side, mostFrames) {
    Object.assign(this, {port, side, mostFrames, name: port.name, size: frameSize(port.shape)});
    /** Frames for each unit of the time axis: a second, or else a frame of the first input. */
    this.rate = port.rate || port.ratio[0] / port.ratio[1];
  }

  /** Adds frames that begin at frame `at`. Any that were missed before it become NaN. */
  write(at, values) {
    if (this.start === this.end || at < this.end || at - this.end > this.mostFrames) this.start = this.end = at;
    const end = at + values.length / this.size;
    if (end - this.start > 2 * this.mostFrames) {
      const start = Math.min(end - this.mostFrames, this.end);
      this.values.copyWithin(0, this.offset(start), this.offset(this.end));
      this.start = start;
    }
    if (this.offset(end) > this.values.length) {
      const larger = new Float32Array(Math.ceil(1.5 * this.offset(end)));
      larger.set(this.values);
      this.values = larger;
    }
    this.values.fill(NaN, this.offset(this.end), this.offset(at));
    this.values.set(values, this.offset(at));
    this.end = end;
  }

  /** Where a frame begins in `values`. */
  offset(frame) {
    return (frame - this.start) * this.size;
  }

  /** The values of frames [from, to), without a copy. */
  view(from = this.start, to = this.end) {
    return this.values.subarray(this.offset(from), this.offset(to));
  }

  copy() {
    const copy = new Signal(this.port, this.side, this.mostFrames);
    copy.write(this.start, this.view());
    return copy;
  }
}
