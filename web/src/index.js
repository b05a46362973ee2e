// index.d.ts has the documentation.

import {Engine, PulselineError} from "./engine.js";
import {createNode} from "./node.js";
import {Parameters} from "./parameters.js";
import {Source, toJson} from "./source.js";
import {Stream} from "./stream.js";

export {PulselineError};

class Pipeline {
  #engine;
  #plan;
  #parameters;
  /** A node plans it again, for its context's rate. */
  #recipe;

  constructor(engine, recipe) {
    this.#engine = engine;
    this.#recipe = recipe;
    this.#plan = engine.send(recipe.request, "pipeline_load");
    this.#parameters = new Parameters(engine, this.#plan);
    Object.assign(this, engine.replyAsJson(), {name: recipe.source.name});
  }

  stream(parameters = {}) {
    const stream = new Stream(this, this.#engine, this.#plan, this.#parameters);
    for (const [name, value] of Object.entries(parameters)) stream.set(name, value);
    return stream;
  }

  run(samples, parameters) {
    const stream = this.stream(parameters);
    try {
      const result = stream.push(samples, {last: true});
      for (const warning of stream.warnings) console.warn(`pulseline: ${warning}`);
      return result;
    } finally {
      stream.close();
    }
  }

  node(context, parameters = {}) {
    return createNode(context, this.#recipe, this.#parameters, parameters);
  }
}

export async function load(given, {name, files = {}, ...options} = {}) {
  const source = await Source.read(await given, name, files);
  const engine = await Engine.create((path) => source.find(path));
  try {
    return new Pipeline(engine, {source, request: toJson({name: source.name, options})});
  } catch (error) {
    if (source.missing) error.missingFile = source.missing;
    throw error;
  }
}
