// The links to the streams and to each pipeline.

import {fill, html, reconcile, setText} from "../dom.js";
import {countOf} from "../format.js";

const link = (href, name) => html("a", {href, title: name}, html("span", {}, name), html("span.badge"));

function mark(anchor, streams, isCurrent) {
  setText(anchor.lastChild, streams ? String(streams) : "");
  anchor.lastChild.title = countOf(streams, "stream");
  anchor.setAttribute("aria-current", isCurrent ? "page" : "false");
}

export class Navigation {
  #element;
  #streams = link("#/streams", "Live streams");
  #pipelines = html("div");

  constructor(element) {
    this.#element = fill(element, this.#streams, html("p", {}, "Pipelines"), this.#pipelines);
    this.hide();
  }

  hide() {
    this.#element.hidden = true;
  }

  /**
   * @param {import("../api.js").Status} status
   * @param {string | null} current A pipeline's name, or null for the streams.
   */
  update({pipelines, streams}, current) {
    this.#element.hidden = false;
    mark(this.#streams, streams.length, current === null);
    reconcile(this.#pipelines, pipelines, ({name}) => name,
      ({name}) => link(`#/pipelines/${encodeURIComponent(name)}`, name),
      (anchor, pipeline) => mark(anchor, pipeline.streams, pipeline.name === current));
  }
}
