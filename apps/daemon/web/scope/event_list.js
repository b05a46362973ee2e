// The events in a scope's view, as a table.

import {html, reconcile, setText} from "../dom.js";
import {alarmTitle, countOf, formatNumber} from "../format.js";

const MOST_ROWS = 200;

export class EventList {
  #summary = html("span.summary");
  #body = html("tbody");
  #capture;
  #alarms = html("span.alarm", {role: "status"});
  #hasEnds;

  /** @param {import("./capture.js").Capture} capture */
  constructor(capture) {
    this.#capture = capture;
    this.#hasEnds = capture.eventPorts.some((port) => port.events === "spans");
    const headings = ["Time", this.#hasEnds && "End", "Value"].map((text) => text && html("th.number", {}, text));
    const head = html("thead", {}, html("tr", {}, html("th", {}, "Output"), ...headings));
    const table = html("table", {}, head, this.#body);
    this.element = html("div.events", {},
      html("p", {}, html("span.side.event", {}, "events"), this.#summary, this.#alarms),
      html("div.scroller", {tabindex: 0, role: "group", "aria-label": "The events in view"}, table));
  }

  /** @param {import("./capture.js").Detection[]} events Those in view. */
  show(events, isNewestFirst) {
    const {hasRate, alarms, events: all} = this.#capture;
    setText(this.#alarms, alarms.map(alarmTitle).join(", "));
    const total = all.length === 0 ? "none" : countOf(all.length, "event");
    setText(this.#summary, events.length < all.length ? `${total}, ${events.length} in view` : total);
    this.element.lastChild.hidden = all.length === 0;

    const cell = (text) => html("td.number", {}, text);
    const timeCell = (time) => cell(time === undefined ? "" : `${hasRate ? `${time.toFixed(3)} s` : time}`);
    const make = (event) => html("tr", {}, html("td", {}, alarmTitle(event)), timeCell(event.time),
      this.#hasEnds && timeCell(event.end), cell(formatNumber(event.value, 4)));
    const listed = isNewestFirst ? events.slice(-MOST_ROWS).reverse() : events.slice(0, MOST_ROWS);
    reconcile(this.#body, listed, (event) => `${event.time} ${alarmTitle(event)}`, make, () => {});
  }
}
