// What `load` is given: a model or a pipeline file, and the files that it names.

import {PulselineError, bytesOf, decode, encode} from "./engine.js";

/** It copies, so that the caller may use the memory again. */
async function readBytes(data, place) {
  if (typeof data === "string") return encode(data);
  if (ArrayBuffer.isView(data)) return bytesOf(data).slice();
  if (data instanceof ArrayBuffer) return new Uint8Array(data).slice();
  if (data && data.ok === false) {
    throw new PulselineError(`${data.url || place}: the server answered ${data.status}; check the address`);
  }
  if (data && data.arrayBuffer) return new Uint8Array(await data.arrayBuffer());
  throw new PulselineError(`${place}: these are not a file's contents; give bytes, a Blob, a Response or text`);
}

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** The ending of a name tells the kind of file. Bytes that come without one are looked at. */
function nameOf(source, bytes) {
  const given = source.name || (source.url && baseName(new URL(source.url).pathname));
  if (/\.(onnx|nam|json)$/i.test(given)) return given;
  // An ONNX model begins with its version, which is protobuf's field 1.
  if (bytes[0] === 0x08) return "model.onnx";
  const text = decode(bytes);
  return /"architecture"\s*:/.test(text) && !/"nodes"\s*:/.test(text) ? "model.nam" : "pipeline.json";
}

/** "./a/../b" is "b", and "../b" stays. */
function normalised(path) {
  const parts = [];
  for (const part of path.split(/\/+/).filter((each) => each !== ".")) {
    if (part === ".." && parts.length > 0 && parts[parts.length - 1] !== "..") parts.pop();
    else parts.push(part);
  }
  return parts.join("/");
}

/** JSON.stringify would write a typed array as an object. */
export const toJson = (value) =>
  JSON.stringify(value, (key, part) => (ArrayBuffer.isView(part) ? Array.from(part) : part));

export class Source {
  #files = new Map();
  /** For each file that has been read, the path that it stood for. */
  #standsFor = new Map();

  static async read(given, name, files) {
    if (typeof given === "string" && !given.includes("{")) {
      throw new PulselineError(`${given.slice(0, 200)}: this is a name, and load takes a file's contents; ` +
        "give it what fetch or readFile returns");
    }
    const isDescription = given && Object.getPrototypeOf(given) === Object.prototype;
    const bytes = await readBytes(isDescription ? toJson(given) : given, name || "the source");
    const source = new Source();
    source.name = name || nameOf(isDescription ? {} : given, bytes);
    for (const [path, data] of files instanceof Map ? files : Object.entries(files)) {
      source.#files.set(normalised(path), await readBytes(await data, path));
    }
    source.#files.set(normalised(source.name), bytes);
    return source;
  }

  /**
   * A page's files come without their folders, so "amp.nam" also serves for "../models/amp.nam". It never serves
   * for two paths, such as "left/taps.npy" and "right/taps.npy".
   */
  find(path) {
    const key = this.#files.has(path) ? path : baseName(path);
    if (!this.#standsFor.has(key)) this.#standsFor.set(key, path);
    if (this.#files.has(key) && this.#standsFor.get(key) === path) return this.#files.get(key);
    this.missing = path;
    return undefined;
  }
}
