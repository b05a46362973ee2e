// The scope and the sliders of a stream that someone else feeds.

import {Connection} from "../connection.js";
import {fill, html, Notices, panel, setText} from "../dom.js";
import {formatShare} from "../format.js";
import {Scope} from "../scope/scope.js";
import {Sliders} from "../sliders.js";
import {formatLatency, streamTitle} from "./stream_table.js";

export class Watch {
  #signal;
  #summary = html("p.summary");
  #notices = new Notices();
  #controls = html("div");
  #scope;
  #sliders = null;
  /** The pipeline and key that were first seen under the id, which a restarted daemon may give to another. */
  #identity = null;
  #isConnected = false;

  constructor(id, signal) {
    this.id = id;
    this.#signal = signal;
    this.#scope = new Scope(signal);
    const tools = html("div.tools", {}, this.#summary, html("a", {href: "#/streams"}, "Close"));
    this.element = panel("Scope", tools, this.#notices.element, this.#scope.element, this.#controls);
    this.element.tabIndex = -1;
  }

  /** A key's stream has a new id after a restart, a long gap or an idle spell, and the scope moves on to that. */
  #find(streams) {
    const identityOf = (stream) => stream && JSON.stringify([stream.pipeline, stream.key]);
    this.#identity ??= identityOf(streams.find(({id}) => id === this.id));
    return streams.find((stream) => identityOf(stream) === this.#identity && (stream.key || stream.id === this.id));
  }

  /** @param {import("../api.js").Stream[]} streams */
  update(streams) {
    const stream = this.#find(streams);
    if (!stream) {
      setText(this.#summary, "");
      if (!this.#isConnected) this.#notices.add("note", "This stream has ended, or has been saved while idle.");
      return;
    }
    this.id = stream.id;
    setText(this.element.querySelector("h2"), streamTitle(stream));
    setText(this.#summary,
      `${stream.pipeline} · load ${formatShare(stream.load)} · latency ${formatLatency(stream.latency_ms)}`);
    this.#sliders?.follow(stream.parameters);
    if (!this.#isConnected) this.#connect(stream);
  }

  async #connect(stream) {
    this.#isConnected = true;
    const onError = (message) => this.#notices.add("error", message);
    // If it has just gone, the next update says so.
    const connection = await Connection.watch(this.id, {signal: this.#signal, isLive: true, onError}).catch(() => null);
    if (connection) {
      this.#notices.clear();
      this.#sliders = new Sliders(stream, (name, value) => connection.set(name, value));
      fill(this.#controls, this.#sliders.element);
      this.#scope.follow(connection.capture);
      await connection.closed;
      this.#scope.show(connection.capture);
      fill(this.#controls);
    }
    this.#isConnected = false;
  }
}
