// The stretch of time that a scope shows.

const LEAST_FRAMES = 16;
/** Of the slowest signal: a level that comes once a second gets five minutes. */
const USUAL_FRAMES = 300;

export class Viewport {
  /** Null shows everything. */
  #span = null;
  #from = 0;
  /** Whether it keeps to the newest frames. */
  isFollowing = false;
  /** @type {import("./capture.js").Capture} */
  capture;

  /** @returns {[number, number]} */
  get range() {
    const [start, end] = this.capture.extent;
    const least = LEAST_FRAMES / this.capture.inputs[0].rate;
    const whole = Math.max(end - start, least);
    const span = Math.max(this.#span ?? whole, least);
    if (this.isFollowing) return end - start < span ? [start, start + span] : [end - span, end];
    const from = Math.max(start, Math.min(this.#from, end - span));
    return [from, from + Math.min(span, whole)];
  }

  /** Everything, or while following, the recent past. */
  reset() {
    const {hasRate, signals, inputs: [{rate, mostFrames}]} = this.capture;
    const slowest = Math.min(...signals.filter((its) => its.rate > 0 && !its.port.bin_width).map((its) => its.rate));
    const usual = hasRate ? Math.max(rate >= 4000 ? 4 : 10, USUAL_FRAMES / slowest) : 1000;
    this.#span = this.isFollowing ? Math.min(usual, mostFrames / rate) : null;
  }

  select(from, to) {
    [this.#from, this.#span] = [from, to - from];
  }

  /** A factor below 1 looks closer. `anchor`, from 0 to 1 across the view, stays where it is. */
  zoom(factor, anchor = 0.5) {
    const [from, to] = this.range;
    const {mostFrames, rate} = this.capture.inputs[0];
    this.#span = Math.min((to - from) * factor, mostFrames / rate);
    this.#from = from + anchor * (to - from - this.#span);
  }

  /** Moves by a share of the view. */
  pan(share) {
    const [from, to] = this.range;
    this.#from = from + share * (to - from);
  }
}
