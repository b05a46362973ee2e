// Power spectra for display. The browser's own analyser only takes sound that is playing.

export class Spectrum {
  #window;
  #cosines;
  #sines;
  #reversed;
  #real;
  #imaginary;

  /** @param {number} size A power of two. */
  constructor(size) {
    const table = (value) => Float32Array.from({length: size}, (_, i) => value((2 * Math.PI * i) / size));
    this.size = size;
    // Hann, scaled so that a sine of amplitude 1 has a power of 1.
    this.#window = table((angle) => ((1 - Math.cos(angle)) * 2) / size);
    this.#cosines = table(Math.cos);
    this.#sines = table((angle) => -Math.sin(angle));
    this.#reversed = new Uint32Array(size);
    for (let i = 1; i < size; ++i) this.#reversed[i] = (this.#reversed[i >> 1] >> 1) | (i & 1 ? size >> 1 : 0);
    [this.#real, this.#imaginary] = [new Float32Array(size), new Float32Array(size)];
  }

  /**
   * Adds to `powers` the first size / 2 bins of one channel around a frame, less its mean.
   * @param {import("./signal.js").Signal} signal
   */
  add(powers, signal, channel, centre) {
    const {size} = this;
    const [real, imaginary] = [this.#real.fill(0), this.#imaginary.fill(0)];
    const origin = centre - size / 2;
    const samples = signal.view(Math.max(origin, signal.start), Math.min(origin + size, signal.end));
    let mean = 0;
    for (let at = channel; at < samples.length; at += signal.size) mean += samples[at];
    mean /= samples.length / signal.size;
    for (let at = channel, i = Math.max(signal.start - origin, 0); at < samples.length; at += signal.size, ++i) {
      real[this.#reversed[i]] = (samples[at] - mean) * this.#window[i];
    }

    for (let half = 1; half < size; half *= 2) {
      for (let k = 0; k < half; ++k) {
        const cosine = this.#cosines[(k * size) / (2 * half)];
        const sine = this.#sines[(k * size) / (2 * half)];
        for (let a = k, b = k + half; a < size; a += 2 * half, b += 2 * half) {
          const x = real[b] * cosine - imaginary[b] * sine;
          const y = real[b] * sine + imaginary[b] * cosine;
          real[b] = real[a] - x;
          imaginary[b] = imaginary[a] - y;
          real[a] += x;
          imaginary[a] += y;
        }
      }
    }
    for (let bin = 0; bin < size / 2; ++bin) powers[bin] += real[bin] ** 2 + imaginary[bin] ** 2;
  }
}
