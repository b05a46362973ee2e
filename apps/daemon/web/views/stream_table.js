// A table of streams, in which each links to its scope.

import {emptyState, html, reconcile, setText} from "../dom.js";
import {alarmTitle, countOf, formatNumber, formatSeconds, formatShare, formatSpan} from "../format.js";

const MOST_ROWS = 100;
const SILENT_SECONDS = 10;

/** @param {import("../api.js").Stream} stream */
export const streamTitle = ({id, key}) => key ?? `Stream ${id}`;
export const formatLatency = (milliseconds) => (milliseconds === null ? "–" : formatSeconds(milliseconds / 1000));

/** A slow sensor is late only once it has missed three frames. */
export const isSilent = ({last_heard_seconds: ago, rate}) => ago > Math.max(SILENT_SECONDS, rate ? 3 / rate : 0);

function formatLast(last) {
  if (!last) return "–";
  const named = (value, at) => `${last.labels[at] ?? ""} ${formatNumber(value ?? NaN, 4)}`.trim();
  return last.values.map(named).join(", ") + (last.size > last.values.length ? ", …" : "");
}

function makeRow(stream) {
  const title = streamTitle(stream);
  return html("tr", {},
    html("td", {}, html("a", {href: `#/streams/${stream.id}`, title}, title)),
    html("td.pipeline", {title: stream.pipeline}, stream.pipeline),
    html("td.alarms", {}, html("span.alarm")), html("td.last"), html("td.number.heard"),
    html("td.minor"), html("td.number.minor"),
    html("td.number.minor", {}, html("meter", {"aria-hidden": "true"}), html("span")),
    html("td.number.minor"));
}

function updateRow(row, stream, isChosen) {
  const [, , alarms, last, heard, source, length, load, latency] = row.children;
  const states = [stream.source, !stream.connected && "no client", stream.recording && "recording"];
  row.setAttribute("aria-current", isChosen);
  row.classList.toggle("alarmed", stream.alarms.length > 0);
  setText(alarms.firstChild, stream.alarms.map(alarmTitle).join(", "));
  alarms.title = alarms.textContent;
  setText(last, formatLast(stream.last));
  last.title = stream.last ? `${stream.last.name}: ${last.textContent}` : "";
  const ago = stream.last_heard_seconds;
  setText(heard, ago === null ? "never" : ago < 1 ? "now" : `${formatSeconds(Math.round(ago))} ago`);
  heard.classList.toggle("silent", isSilent(stream));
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
      html("th", {}, "Stream"), html("th.pipeline", {}, "Pipeline"), html("th.alarms", {}, "Alarms"),
      html("th.last", {title: "Of its first signal output, or else of its input"}, "Last value"),
      html("th.number.heard", {}, "Heard"), html("th.minor", {}, "Source"), html("th.number.minor", {}, "Signal"),
      html("th.number.load.minor", {title: "Its share of one worker"}, "Load"),
      html("th.number.minor", {title: "From the arrival of input until its results are ready"}, "Latency"));
    this.#table = html("table.streams", {}, html("thead", {}, head), this.#body);
    this.#empty = emptyState("No streams", ...advice);
    this.element = html("div", {}, this.#table, this.#more, this.#empty);
  }

  /** @param {import("../api.js").Stream[]} listed They keep this order, except that those with alarms go first. */
  update(listed, chosenId) {
    const streams = [...listed].sort((a, b) => (b.alarms.length > 0) - (a.alarms.length > 0));
    this.#table.hidden = streams.length === 0;
    this.#empty.hidden = streams.length > 0;
    const left = streams.length - MOST_ROWS;
    setText(this.#more, left > 0 ? `And ${countOf(left, "more stream")}. The filter of Live streams finds any.` : "");
    reconcile(this.#body, streams.slice(0, MOST_ROWS), ({id, pipeline, key}) => `${id} ${pipeline} ${key}`,
      makeRow, (row, stream) => updateRow(row, stream, stream.id === chosenId));
  }
}
