// A WebSocket to one stream: the page's own, or one that it watches.

import {openSocket, pipelinePath} from "./api.js";
import {Capture} from "./scope/capture.js";

/**
 * @typedef {object} ConnectionOptions
 * @property {AbortSignal} signal Closes it.
 * @property {boolean} isLive If so, only the recent past is kept.
 * @property {(message: string) => void} onError
 */

const greatestDivisor = (a, b) => (b === 0 ? a : greatestDivisor(b, a % b));

export class Connection {
  /** Opens a new stream. A table is resampled as the command would do it. */
  static open(name, {rate, isTable}, options) {
    const query = {rate, edges: isTable ? "hold" : null, ready: true};
    return Connection.#greet(openSocket(`${pipelinePath(name)}/stream`, query), options);
  }

  static watch(id, options) {
    return Connection.#greet(openSocket(`v1/streams/${id}/watch`, {input: true}), options);
  }

  /** @returns {Promise<Connection>} */
  static #greet(socket, options) {
    options.signal.addEventListener("abort", () => socket.close());
    return new Promise((resolve, reject) => {
      socket.onmessage = ({data}) => resolve(new Connection(socket, JSON.parse(data), options));
      // A browser hides the reason for a refused handshake.
      socket.onclose = () => reject(new Error("The daemon did not open the stream. It may be at one of its " +
        "limits, or unable to take this rate; its log says which, with --verbose."));
    });
  }

  #socket;

  /** @param {ConnectionOptions} options */
  constructor(socket, ready, {signal, isLive, onError}) {
    this.#socket = socket;
    this.capture = new Capture(ready, isLive);
    /** The fewest frames of the first input that span whole frames of all the others. */
    this.group = ready.inputs.reduce((n, {ratio: [, down]}) => (n * down) / greatestDivisor(n, down), 1);

    let isOver = false;
    socket.onmessage = ({data}) => {
      if (typeof data !== "string") return this.capture.addFirstOutput(new Float32Array(data));
      const message = JSON.parse(data);
      isOver = message.type === "end" || Boolean(message.fatal);
      if (message.type === "error") onError(message.message);
      return this.capture.add(message);
    };
    /** Settles once nothing more can come. */
    this.closed = new Promise((resolve) => {
      socket.onclose = () => {
        if (!isOver && !signal.aborted) onError("The connection to the daemon was lost.");
        resolve();
      };
    });
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  /** Whether the daemon is taking what is sent. */
  get hasRoom() {
    return this.#socket.bufferedAmount < 1 << 20;
  }

  /** @param {Float32Array[]} blocks For each input, the frames of the same whole groups. */
  send(blocks) {
    const {inputs} = this.capture;
    const groups = blocks[0].length / (inputs[0].size * this.group);
    const message = new Float32Array(blocks.reduce((sum, block) => sum + block.length, 0));
    const turns = blocks.length === 1 ? 1 : groups;
    for (let turn = 0, at = 0; turn < turns; ++turn) {
      for (const block of blocks) {
        const share = block.length / turns;
        message.set(block.subarray(turn * share, (turn + 1) * share), at);
        at += share;
      }
    }
    this.#send(message);
    this.capture.addInputs(blocks);
  }

  /** Changes a parameter, by default over 20 ms so that it makes no click. */
  set(name, value, ramp = Math.round(this.capture.inputs[0].rate / 50)) {
    this.#send(JSON.stringify({type: "set", name, value, ramp}));
  }

  flush() {
    this.#send(JSON.stringify({type: "flush"}));
    return this.closed;
  }

  #send(data) {
    if (this.isOpen) this.#socket.send(data);
  }
}
