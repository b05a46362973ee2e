// A pipeline as an AudioWorkletNode.
//
// Loading would hold up all of the context's sound, and a worklet has neither `fetch` nor a decoder of text. So the
// pipeline is loaded here, into an instance of its own, and the worklet starts from a copy of that instance's memory.

import {Engine, PulselineError, decode} from "./engine.js";
import {frameSize, readEvents} from "./ports.js";

const POLL_MILLISECONDS = 30;
/** A hidden page's timers fire once a second. */
const BACKLOG_SECONDS = 5;

/**
 * A browser first compiles a function roughly, and optimises it once it has run for a while. That should be over
 * before anybody listens.
 */
function warmUp({exports}, handle, blocks) {
  const deadline = performance.now() + 100;
  for (let done = 0; done < blocks && performance.now() < deadline; done++) exports.node_process(handle);
  exports.node_reset(handle);
}

/** A function, since node.js and workers have no AudioWorkletNode to extend. */
const nodeClass = () => class extends AudioWorkletNode {
  #parameters;
  #values;
  #outputs;
  /** The number of the next frame of each output that is not sound. */
  #expected = new Map();
  /** The worklet answers each request in turn. These are the promises that wait. */
  #waiting = [];
  #isClosed = false;

  constructor(context, options, {outputs, parameters, values, delay}) {
    super(context, "pulseline", options);
    this.#outputs = outputs;
    this.#parameters = parameters;
    this.#values = values;
    this.delay = delay;
    this.latency = delay / context.sampleRate;
    this.port.onmessage = ({data}) => this.#receive(data);
    this.addEventListener("processorerror", () => this.#stop());
    context.addEventListener("statechange", () => context.state === "closed" && this.#finish());
    if (options.processorOptions.reported.length > 0) this.#keepPolling();
  }

  set(name, value, ramp = 0) {
    const number = this.#parameters.check(name, value, ramp);
    this.#values[number] = Number(value);
    return this.#ask({type: "set", number, value: Number(value), ramp: Number(ramp)});
  }

  get(name) {
    return this.#values[this.#parameters.find(name)];
  }

  reset() {
    return this.#ask({type: "reset"});
  }

  collect() {
    return this.#ask({type: "collect"});
  }

  close() {
    this.disconnect();
    this.port.postMessage({type: "close"});
    this.#stop();
  }

  #ask(request) {
    if (this.#isClosed) return Promise.resolve();
    this.port.postMessage(request);
    return new Promise((resolve) => this.#waiting.push({resolve, type: request.type}));
  }

  #receive({fault, reports}) {
    if (this.#isClosed) return;
    if (fault) {
      const error = new PulselineError(decode(fault));
      // As for any uncaught error, the console has it unless a listener says that it has dealt with it.
      if (this.dispatchEvent(new CustomEvent("fault", {detail: error, cancelable: true}))) console.error(error);
      return;
    }
    const {resolve, type} = this.#waiting.shift();
    for (const report of reports) this.#announce(report);
    if (type === "reset") this.#expected.clear();
    resolve();
  }

  #announce({output, start, end, bytes}) {
    const port = this.#outputs[output];
    const tell = (type, detail) => this.dispatchEvent(new CustomEvent(type, {detail: {output: port.name, ...detail}}));
    const expected = this.#expected.get(output) || 0;
    this.#expected.set(output, end);
    if (start > expected) tell("lost", {start: expected, end: start});
    if (port.events) for (const event of readEvents(port, bytes)) tell("event", event);
    else if (end > start) tell("frames", {start, frames: new Float32Array(bytes.buffer)});
  }

  async #keepPolling() {
    while (!this.#isClosed) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      await this.collect();
    }
  }

  /** An offline context closes when it has rendered, and its last results are still to be had. */
  async #finish() {
    if (this.context.startRendering) await this.collect();
    this.#stop();
  }

  #stop() {
    this.#isClosed = true;
    for (const {resolve} of this.#waiting.splice(0)) resolve();
  }
};

let PulselineNode;

export async function createNode(context, {source, request}, parameters, firstValues) {
  if (!context || !context.audioWorklet) {
    throw new PulselineError("there is no AudioWorklet here; give an AudioContext, in a page from HTTPS or localhost");
  }
  const changes = Object.entries(firstValues).map(([name, value]) => [parameters.check(name, value, 0), value]);
  const [engine] = await Promise.all([
    Engine.create((path) => source.find(path)),
    context.audioWorklet.addModule(new URL("./worklet.js", import.meta.url)),
  ]);
  const {sampleRate: rate, renderQuantumSize: block = 128} = context;
  // An offline context may render all of its length before anything is collected.
  const backlog = context.length ? context.length / rate : BACKLOG_SECONDS;
  const handle = engine.send(request, "node_new", rate, block, backlog);
  const {inputs, outputs, parameters: declared} = engine.replyAsJson();
  warmUp(engine, handle, rate / block);
  const values = declared.map(({value}) => value);
  for (const [number, value] of changes) {
    engine.exports.node_set(handle, number, value, 0);
    values[number] = Number(value);
  }

  const plays = Boolean(engine.exports.node_plays(handle));
  const channelsIn = inputs.reduce((count, port) => count + frameSize(port), 0);
  const channelsOut = plays ? frameSize(outputs[0]) : 0;
  const reported = outputs.map((port, output) => output).slice(plays ? 1 : 0);
  const {module, exports: {memory}} = engine;
  PulselineNode = PulselineNode || nodeClass();
  const node = new PulselineNode(context, {
    channelCount: channelsIn,
    channelCountMode: "explicit",
    // A node that plays nothing gives silence, so that it can be connected like any other.
    outputChannelCount: [Math.max(channelsOut, 1)],
    processorOptions: {module, image: memory.buffer, handle, block, channelsIn, channelsOut, reported},
  }, {outputs, parameters, values, delay: engine.exports.node_delay(handle)});
  // Once the worklet has answered, it is ready for sound.
  await node.collect();
  return node;
}
