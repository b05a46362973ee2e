// One instance of the WebAssembly module. web/native/exchange.h says how calls go.

/** A bad pipeline, option, signal or saved state. Its message reads "place: cause; remedy". */
export class PulselineError extends Error {
  name = "PulselineError";
}

const FAILED = -1;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

export const encode = (text) => encoder.encode(text);
export const decode = (bytes) => decoder.decode(bytes);
export const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

async function readModule() {
  const url = new URL("./pulseline.wasm", import.meta.url);
  if (url.protocol === "file:") {
    // The name is a variable, so that a bundler does not look for it.
    const name = "node:fs/promises";
    return (await import(/* webpackIgnore: true */ /* @vite-ignore */ name)).readFile(url);
  }
  const response = await fetch(url);
  if (response.ok) return response.arrayBuffer();
  throw new PulselineError(`${url}: the server answered ${response.status}; serve it beside the package's scripts`);
}

let compiled;

/** It is compiled once. After a failure, the next call tries again. */
export async function compiledModule() {
  try {
    return await (compiled = compiled || readModule().then((bytes) => WebAssembly.compile(bytes)));
  } catch (error) {
    compiled = undefined;
    throw error;
  }
}

/** The C library asks for a clock, a console and the like. Nothing that runs here needs them. */
function systemImports(module) {
  const NOT_IMPLEMENTED = 52;
  const imports = {};
  for (const {module: group, name} of WebAssembly.Module.imports(module)) {
    imports[group] = {...imports[group], [name]: () => NOT_IMPLEMENTED};
  }
  return imports;
}

export class Engine {
  /** `findFile(path)` gives the bytes of a file that a load asks for, or undefined. */
  static async create(findFile) {
    const engine = new Engine();
    let found;
    const host = {
      find_file(path, length) {
        found = findFile(decode(engine.memory(path, length)));
        return found ? found.length : -1;
      },
      copy_file: (target) => engine.memory(target, found.length).set(found),
    };
    engine.module = await compiledModule();
    engine.exports = (await WebAssembly.instantiate(engine.module, {...systemImports(engine.module), host})).exports;
    engine.exports._initialize();
    return engine;
  }

  /** Any call may grow the memory, which empties each view of it. So none is kept. */
  memory(address, length) {
    return new Uint8Array(this.exports.memory.buffer, address, length);
  }

  /** For the functions that can fail. */
  call(name, ...numbers) {
    const result = this.exports[name](...numbers);
    if (result === FAILED) throw new PulselineError(decode(this.reply()));
    return result;
  }

  /** The same, with bytes or text in the exchange. */
  send(data, name, ...numbers) {
    const bytes = typeof data === "string" ? encode(data) : data;
    this.memory(this.call("exchange_resize", Math.min(bytes.length, 2 ** 31)), bytes.length).set(bytes);
    return this.call(name, ...numbers);
  }

  /** A copy of what the last call left in the exchange. */
  reply() {
    return this.memory(this.exports.exchange_data(), this.exports.exchange_size()).slice();
  }

  replyAsJson() {
    return JSON.parse(decode(this.reply()));
  }
}
