// All the streams, and the scope of a chosen one.

import {fill, html, Latest, panel, showFigures} from "../dom.js";
import {formatShare} from "../format.js";
import {formatLatency, isSilent, StreamTable, streamTitle} from "./stream_table.js";
import {Watch} from "./watch.js";

const ORDERS = {
  "Oldest first": (a, b) => a.id - b.id,
  "Newest first": (a, b) => b.id - a.id,
  "By load": (a, b) => b.load - a.load,
  "By latency": (a, b) => b.latency_ms - a.latency_ms,
};

export class StreamsView {
  #figures = html("dl.figures");
  #place = html("div.stack");
  #filter = html("input", {type: "search", placeholder: "Filter", "aria-label": "Filter by key or pipeline"});
  #order = html("select", {"aria-label": "Order"}, ...Object.keys(ORDERS).map((name) => html("option", {}, name)));
  #table = new StreamTable("Streams from WebSockets, MQTT and sound cards appear here while they run.");
  #streams = [];
  #watches;
  /** @type {Watch | null} */
  #watch = null;

  /** @param {AbortSignal} signal Aborts when the view is left. */
  constructor(signal) {
    this.#watches = new Latest(signal);
    const tools = html("div.tools", {oninput: () => this.#list()}, this.#filter, this.#order);
    this.element = html("div.stack", {},
      html("header.title", {}, html("h1", {}, "Live streams"), html("p", {}, "Choose one to see its signal.")),
      this.#figures, this.#place, panel("Streams", tools, this.#table.element));
  }

  /** @param {import("../api.js").Status} status */
  update({streams}, address) {
    this.#streams = streams;
    const latencies = streams.map((stream) => stream.latency_ms).filter((latency) => latency !== null);
    latencies.sort((a, b) => a - b);
    showFigures(this.#figures, [
      ["Streams", String(streams.length), `${streams.filter((stream) => stream.connected).length} with a client`],
      ["With an alarm", String(streams.filter((stream) => stream.alarms.length > 0).length),
        `${streams.filter(isSilent).length} silent`],
      ["Load", formatShare(streams.reduce((sum, stream) => sum + stream.load, 0)), "of one worker"],
      ["Median latency", formatLatency(latencies[latencies.length >> 1] ?? null),
        `the worst is ${formatLatency(latencies.at(-1) ?? null)}`],
    ]);

    const id = /^\d+$/.test(address) ? Number(address) : undefined;
    if (id !== this.#watch?.id) {
      const signal = this.#watches.next();
      this.#watch = id === undefined ? null : new Watch(id, signal);
      fill(this.#place, this.#watch?.element);
      this.#watch?.element.focus();
    }
    this.#watch?.update(streams);
    if (this.#watch && this.#watch.id !== id) history.replaceState(null, "", `#/streams/${this.#watch.id}`);
    this.#list();
  }

  #list() {
    const words = this.#filter.value.toLowerCase().split(" ");
    const matches = (stream) => {
      const text = `${streamTitle(stream)} ${stream.pipeline} ${stream.source}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    this.#table.update(this.#streams.filter(matches).sort(ORDERS[this.#order.value]), this.#watch?.id);
  }
}
