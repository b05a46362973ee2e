// The last seconds of a signal, as the range of its samples in each column.

const COLUMNS = 400;
const SECONDS = 4;

export class Scope {
  #canvas;
  #columns = [];
  #frame;

  constructor(canvas) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  watch(analyser) {
    const {context, fftSize} = analyser;
    const samples = new Float32Array(fftSize);
    const width = Math.round(SECONDS * context.sampleRate / COLUMNS);
    // For those who ask for less motion, the picture changes once a second.
    const leastColumns = matchMedia("(prefers-reduced-motion: reduce)").matches ? COLUMNS / SECONDS : 1;
    let read = context.currentTime * context.sampleRate;
    let undrawn = 0;
    const update = () => {
      const now = Math.round(context.currentTime * context.sampleRate);
      analyser.getFloatTimeDomainData(samples);
      // The analyser holds the samples up to now. Any that are older than those are skipped.
      for (read = Math.max(read, now - fftSize); read + width <= now; read += width, undrawn++) {
        const column = samples.subarray(fftSize - (now - read), fftSize - (now - read) + width);
        this.#columns.push([Math.min(...column), Math.max(...column)]);
      }
      this.#columns = this.#columns.slice(-COLUMNS);
      if (undrawn >= leastColumns) {
        this.#draw();
        undrawn = 0;
      }
      this.#frame = requestAnimationFrame(update);
    };
    this.clear();
    update();
  }

  clear() {
    this.#columns = [];
    this.#draw();
  }

  stop() {
    cancelAnimationFrame(this.#frame);
  }

  #draw() {
    const canvas = this.#canvas;
    const width = canvas.width = canvas.clientWidth * devicePixelRatio;
    const height = canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    const x = (column) => (COLUMNS - this.#columns.length + column + 1) * width / COLUMNS;
    const y = (sample) => (1 - sample) * height / 2;
    pen.fillStyle = getComputedStyle(canvas).color;
    pen.fillRect(0, y(0) - 0.5, width, 1);
    this.#columns.forEach(([, highest], column) => pen.lineTo(x(column), y(highest)));
    for (const [column, [lowest]] of [...this.#columns.entries()].reverse()) pen.lineTo(x(column), y(lowest));
    pen.fill();
  }
}
