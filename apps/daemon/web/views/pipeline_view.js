// One pipeline: its figures, its graph, its streams, and a place to try it.

import {getJson, pipelinePath} from "../api.js";
import {fill, html, Latest, panel, setText, showFigures} from "../dom.js";
import {countOf, formatBytes, formatCost, formatPace, formatShape, formatSpan} from "../format.js";
import {Graph} from "../graph/graph.js";
import {Trial} from "../trial/trial.js";
import {StreamTable} from "./stream_table.js";

/** @param {import("../api.js").Port} port */
function describePort(port) {
  if (port.events) return `${port.name} (events)`;
  const hasPace = port.rate || port.ratio[0] !== port.ratio[1];
  return `${port.name} ${formatShape(port.shape)}${hasPace ? ` ${port.rate ? "at " : ""}${formatPace(port)}` : ""}`;
}

function figuresOf({inputs: [{rate}], outputs: [output], pulse}, description) {
  return [
    ["Delay", formatSpan(output.delay, output.rate), `lookahead ${formatSpan(output.lookahead, rate)}`],
    ["Pulse", formatSpan(pulse, rate), rate ? countOf(pulse, "frame") : "of the first input"],
    ["Cost", formatCost(description.macs_per_pulse / pulse, rate), rate ? "for each stream" : "for each frame"],
    ["Memory", formatBytes(description.stream_bytes), "for each stream"],
  ];
}

export class PipelineView {
  #name;
  #revision = html("span.tag");
  #ports = html("p");
  #figures = html("dl.figures");
  #trialPlace = html("div");
  #graphPlace = html("div.graph-place");
  #table;
  #trial;
  #trials;
  #graphs;
  /** What the trial and the graph were made from. A trial outlives a reload that keeps the ports. */
  #madeFrom = {};

  /** @param {AbortSignal} signal Aborts when the view is left. */
  constructor(name, signal) {
    this.#name = name;
    this.#trials = new Latest(signal);
    this.#graphs = new Latest(signal);
    const address = new URL(`${pipelinePath(name)}/stream`, location.href).href.replace("http", "ws");
    this.#table = new StreamTable("Send frames to ", html("code", {}, address));
    const streams = panel("Streams", null, this.#table.element);
    this.element = html("div.stack.pipeline-view", {},
      html("header.title", {}, html("h1", {}, name), this.#revision, this.#ports),
      html("div.columns", {}, html("div.stack", {}, this.#figures, this.#trialPlace, streams), this.#graphPlace));
  }

  /** @param {import("../api.js").Status} status */
  update({pipelines, streams}) {
    const pipeline = pipelines.find(({name}) => name === this.#name);
    const {inputs, outputs, parameters, revision} = pipeline;
    setText(this.#revision, `revision ${revision}`);
    setText(this.#ports, [inputs, outputs].map((ports) => ports.map(describePort).join(", ")).join("  →  "));
    this.#table.update(streams.filter((stream) => stream.pipeline === this.#name));

    const trial = JSON.stringify([inputs, Object.keys(parameters), pipeline.parameter_ranges]);
    const graph = JSON.stringify([trial, outputs, revision]);
    if (trial !== this.#madeFrom.trial) {
      this.#trial = new Trial(pipeline, this.#trials.next());
      fill(this.#trialPlace, this.#trial.element);
    } else if (graph !== this.#madeFrom.graph) {
      this.#trial.reload(pipeline);
    }
    if (graph !== this.#madeFrom.graph) this.#describe(pipeline, this.#graphs.next());
    this.#madeFrom = {trial, graph};
  }

  async #describe(pipeline, signal) {
    const description = await getJson(pipelinePath(this.#name), signal).catch(() => null);
    if (signal.aborted) return;
    if (description) {
      showFigures(this.#figures, figuresOf(pipeline, description));
      fill(this.#graphPlace, new Graph(description, pipeline).element);
    } else {
      this.#madeFrom.graph = null;  // So the next update asks again.
    }
  }
}
