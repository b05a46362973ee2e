// Plays a source through a pipeline's node, or past it.

import {riff} from "./riff.js";

const GLIDE_SECONDS = 0.02;

function looping(context, buffer) {
  const node = new AudioBufferSourceNode(context, {buffer, loop: true});
  node.start();
  return {node, stop: () => node.stop()};
}

/** Each gives a node, a function that stops it, and words for it. */
const SOURCES = {
  riff: async (context) => ({...looping(context, riff(context)), description: "A synthetic guitar"}),

  async file(context, file) {
    const buffer = await context.decodeAudioData(await file.arrayBuffer()).catch(() => {
      throw new Error(`${file.name}: this browser cannot decode it; choose a WAV, FLAC or MP3 file`);
    });
    return {...looping(context, buffer), description: file.name};
  },

  async microphone(context) {
    // The browser's own processing would hide what a denoiser does.
    const audio = {echoCancellation: false, noiseSuppression: false, autoGainControl: false};
    const mediaStream = await navigator.mediaDevices.getUserMedia({audio}).catch(({message}) => {
      throw new Error(`The microphone did not open (${message}); connect one, and allow this page to use it`);
    });
    const stop = () => mediaStream.getTracks().forEach((track) => track.stop());
    return {node: new MediaStreamAudioSourceNode(context, {mediaStream}), stop, description: "The microphone"};
  },
};

export class Player {
  pipeline;
  #listener;
  #context;
  #values = new Map();
  #isBypassed = false;
  /** What is playing or starting. Anything that resumes after a wait checks that it still is. */
  #session;

  /** `listener` has `onStart`, `onStop` and `onError`. */
  constructor(listener) {
    this.#listener = listener;
  }

  /** What is playing goes on, through this pipeline. */
  use(pipeline) {
    this.pipeline = pipeline;
    this.#values.clear();
    if (this.#session) this.play(this.#session.source, this.#session.file);
  }

  set(name, value) {
    this.#values.set(name, value);
    this.#session?.node?.set(name, value, GLIDE_SECONDS * this.#context.sampleRate);
  }

  bypass(isOn) {
    this.#isBypassed = isOn;
    const glide = (gain, value) => gain?.gain.setTargetAtTime(value, this.#context.currentTime, GLIDE_SECONDS / 3);
    glide(this.#session?.dry, isOn ? 1 : 0);
    glide(this.#session?.wet, isOn ? 0 : 1);
  }

  async play(source, file) {
    this.stop();
    const session = this.#session = {source, file};
    try {
      const context = this.#context = this.#context ?? new AudioContext();
      context.resume();
      session.node = await this.pipeline.node(context, Object.fromEntries(this.#values));
      // A slider may have moved meanwhile.
      if (session === this.#session) this.#values.forEach((value, name) => session.node.set(name, value));
      if (session === this.#session) session.input = await SOURCES[source](context, file);
      if (session === this.#session) this.#connect(session);
      else release(session);
    } catch (error) {
      release(session);
      if (session === this.#session) this.#fail(error);
    }
  }

  stop() {
    if (!this.#session) return;
    release(this.#session);
    this.#session = undefined;
    this.#listener.onStop();
  }

  #fail(error) {
    this.stop();
    this.#listener.onError(error);
  }

  #connect(session) {
    const context = this.#context;
    const {node, input} = session;
    const analysers = [0, 1].map(() => new AnalyserNode(context, {fftSize: 32768}));
    session.dry = new GainNode(context, {gain: this.#isBypassed ? 1 : 0});
    session.wet = new GainNode(context, {gain: this.#isBypassed ? 0 : 1});
    input.node.connect(analysers[0]);
    input.node.connect(session.dry);
    input.node.connect(node).connect(session.wet);
    for (const path of [session.dry, session.wet]) {
      path.connect(analysers[1]);
      path.connect(context.destination);
    }
    node.addEventListener("fault", (event) => {
      event.preventDefault();
      this.#fail(event.detail);
    });
    this.#listener.onStart({source: session.source, description: input.description, node, analysers});
  }
}

function release({node, input, dry, wet}) {
  node?.close();
  input?.stop();
  for (const each of [input?.node, dry, wet]) each?.disconnect();
}
