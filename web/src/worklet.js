// The audio thread's side of a node; see node.js. It imports nothing, since bundlers copy it as it is.

const PAGE_BYTES = 65536;

/** An instance that carries on from another's memory. All that it imports was only for loading. */
function resume(module, image) {
  const imports = {};
  for (const {module: group, name} of WebAssembly.Module.imports(module)) {
    imports[group] = {...imports[group], [name]: () => 0};
  }
  const {exports} = new WebAssembly.Instance(module, imports);
  exports.memory.grow((image.byteLength - exports.memory.buffer.byteLength) / PAGE_BYTES);
  new Uint8Array(exports.memory.buffer).set(new Uint8Array(image));
  return exports;
}

class Processor extends AudioWorkletProcessor {
  constructor({processorOptions: {module, image, ...layout}}) {
    super();
    this.exports = resume(module, image);
    this.handle = layout.handle;
    this.layout = layout;
    this.isOpen = true;
    this.hasFaulted = false;
    this.makeViews();
    this.port.onmessage = ({data}) => this.answer(data);
  }

  /** This allocates nothing: no view, no iterator and no message. Garbage would be collected in the callback. */
  process(inputs, outputs) {
    if (this.hasFaulted || !this.isOpen) return this.isOpen;
    const given = inputs[0];
    for (let channel = 0; channel < this.inputViews.length; channel++) {
      // An input with nothing connected has no channels.
      if (channel < given.length) this.inputViews[channel].set(given[channel]);
      else this.inputViews[channel].fill(0);
    }
    const succeeded = this.exports.node_process(this.handle);
    const wanted = outputs[0];
    for (let channel = 0; channel < this.outputViews.length && channel < wanted.length; channel++) {
      wanted[channel].set(this.outputViews[channel]);
    }
    if (!succeeded) this.tellFault();
    return true;
  }

  /** Growth of the memory empties its views. Only a reply can grow it, so they are made again after each. */
  makeViews() {
    const {exports, handle, layout: {block, channelsIn, channelsOut}} = this;
    if (this.viewed === exports.memory.buffer) return;
    this.viewed = exports.memory.buffer;
    const views = (address, length) => Array.from({length}, (_, channel) =>
      new Float32Array(this.viewed, address + channel * block * Float32Array.BYTES_PER_ELEMENT, block));
    this.inputViews = views(exports.node_input(handle), channelsIn);
    this.outputViews = views(exports.node_output(handle), channelsOut);
  }

  reply() {
    const {exports} = this;
    this.makeViews();
    return new Uint8Array(exports.memory.buffer, exports.exchange_data(), exports.exchange_size()).slice();
  }

  /** The sound has stopped, so this may take its time. */
  tellFault() {
    this.hasFaulted = true;
    this.exports.node_check(this.handle);
    this.port.postMessage({fault: this.reply()});
  }

  report(output) {
    const {exports, handle} = this;
    const start = exports.node_backlog_start(handle, output);
    // If there is no memory for the reply, the frames stay for the next.
    const bytes = exports.node_take(handle, output) < 0 ? new Uint8Array() : this.reply();
    return {output, start, end: exports.node_backlog_start(handle, output), bytes};
  }

  answer({type, number, value, ramp}) {
    if (type === "close") {
      this.isOpen = false;
      this.port.close();
      return;
    }
    const reports = type === "set" ? [] : this.layout.reported.map((output) => this.report(output));
    if (type === "set") this.exports.node_set(this.handle, number, value, ramp);
    if (type === "reset") {
      this.exports.node_reset(this.handle);
      this.hasFaulted = false;
    }
    this.port.postMessage({reports}, reports.map(({bytes}) => bytes.buffer));
  }
}

registerProcessor("pulseline", Processor);
