// An audio worklet that posts its input to the page, with the channels side by side.

const FRAMES_A_MESSAGE = 512;

registerProcessor("tap", class extends AudioWorkletProcessor {
  #values = [];

  process([channels]) {
    for (let i = 0; i < channels[0]?.length; ++i) {
      for (const samples of channels) this.#values.push(samples[i]);
    }
    if (channels.length > 0 && this.#values.length >= FRAMES_A_MESSAGE * channels.length) {
      this.port.postMessage(Float32Array.from(this.#values.splice(0)));
    }
    return true;
  }
});
