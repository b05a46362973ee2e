// A table of streams, in which each links to its scope.

import {emptyState, html, reconcile, setText} from "../dom.js";
import {countOf, formatSeconds, formatShare, formatSpan} from "../format.js";

const MOST_ROWS = 100;

/** @param {import("../api.js").Stream} stream */
export const streamTitle = ({id, key}) => key ?? `Stream ${id}`;
export const formatLatency = (milliseconds) => (milliseconds === null ? "–" : formatSeconds(milliseconds / 1000));

function makeRow(stream) {
  const title = streamTitle(stream);
  return html("tr", {},
    html("td", {}, html("a", {href: `#/streams/${stream.id}`, title}, title)),
    html("td.pipeline", {title: stream.pipeline}, stream.pipeline),
    html("td.minor"), html("td.number.minor"),
    html("td.number", {}, html("meter", {"aria-hidden": "true"}), html("span")),
    html("td.number"));
}

function updateRow(row, stream, isChosen) {
  const [, , source, length, load, latency] = row.children;
  const states = [stream.source, !stream.connected && "no client", stream.recording && "recording"];
  row.setAttribute("aria-current", isChosen);
  setText(source, states.filter(Boolean).join(", "));
  setText(length, formatSpan(stream.frames, stream.rate));
  load.firstChild.value = stream.load;
  setText(load.lastChild, formatShare(stream.load));
  setText(latency, formatLatency(stream.latency_ms));
}

export class StreamTable {
  #body = html("tbody");
  #more = html("p.footnote");
  #table;
  #empty;

  /** The arguments say what to do while there are no streams. */
  constructor(...advice) {
    const head = html("tr", {},
      html("th", {}, "Stream"), html("th.pipeline", {}, "Pipeline"), html("th.minor", {}, "Source"),
      html("th.number.minor", {}, "Signal"),
      html("th.number.load", {title: "Its share of one worker"}, "Load"),
      html("th.number", {title: "From the arrival of input until its results are ready"}, "Latency"));
    this.#table = html("table.streams", {}, html("thead", {}, head), this.#body);
    this.#empty = emptyState("No streams", ...advice);
    this.element = html("div", {}, this.#table, this.#more, this.#empty);
  }

  /** @param {import("../api.js").Stream[]} streams */
  update(streams, chosenId) {
    this.#table.hidden = streams.length === 0;
    this.#empty.hidden = streams.length > 0;
    const left = streams.length - MOST_ROWS;
    setText(this.#more, left > 0 ? `And ${countOf(left, "more stream")}. The filter of Live streams finds any.` : "");
    reconcile(this.#body, streams.slice(0, MOST_ROWS), ({id, pipeline, key}) => `${id} ${pipeline} ${key}`,
      makeRow, (row, stream) => updateRow(row, stream, stream.id === chosenId));
  }
}
