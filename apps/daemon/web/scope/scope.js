// A stream's inputs, outputs and events on one time axis, live or at rest.

import {choice, every, fill, html, Latest, toggle} from "../dom.js";
import {EventList} from "./event_list.js";
import {addGestures} from "./gestures.js";
import {hasWaveform, Lane} from "./lane.js";
import {listen} from "./speaker.js";
import {SpectrumLane} from "./spectrum_lane.js";
import {Viewport} from "./viewport.js";

const TICK_MILLISECONDS = 40;
/** Drawing may take this share of the time, which leaves the rest for the sound and the controls. */
const DRAWING_SHARE = 0.3;

export class Scope {
  /** Set by a player: the time that is being heard, and what to do when one is clicked. */
  playhead = {time: () => null, seek() {}};

  #viewport = new Viewport();
  #lanes = [];
  #eventList = null;
  #wantsSpectrogram = false;
  #drawn = "";
  #restUntil = 0;
  #listenings;
  #liveTools = html("div.tools");
  #stack = html("div");
  #needle = html("div.needle", {hidden: true});
  #below = html("div");
  #modes = choice("View", ["Waveform", "Spectrogram"], 0, (at) => {
    this.#wantsSpectrogram = at === 1;
    this.#build();
  });
  #surface = html("div.lanes", {
    tabindex: 0, role: "group", "aria-label": "Scope. Plus and minus zoom, the arrows pan, and 0 resets.",
  }, this.#stack, this.#needle);

  /** @param {AbortSignal} signal Ends it. */
  constructor(signal) {
    const viewport = this.#viewport;
    const button = (text, label, onclick) => html("button", {"aria-label": label, title: label, onclick}, text);
    const zoom = html("div.choice", {},
      button("−", "Zoom out", () => viewport.zoom(2)), button("+", "Zoom in", () => viewport.zoom(0.5)),
      button("Fit", "Fit the view", () => viewport.reset()));
    this.element = html("div.scope", {hidden: true},
      html("div.toolbar", {}, this.#modes, this.#liveTools, zoom), this.#surface, this.#below);

    addGestures(this.#surface, viewport, {
      bounds: () => this.#lanes[0].bounds,
      point: (time) => this.#lanes.forEach((lane) => lane.read(time)),
      click: (time) => this.playhead.seek(time),
    });
    this.#listenings = new Latest(signal);
    every(TICK_MILLISECONDS, signal, () => this.#tick());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#build(), {signal});
    signal.addEventListener("abort", () => this.hide());
  }

  /** Scrolls along with a stream that is running. */
  follow(capture, isListening = false) {
    const viewport = this.#viewport;
    const pause = toggle("Pause", (isPaused) => {
      viewport.select(...viewport.range);
      this.#take(isPaused ? capture.freeze() : capture, !isPaused);
    });
    const [sound] = capture.sounds;
    const hear = sound && toggle("Listen", (isOn) => {
      const signal = this.#listenings.next();
      if (isOn) listen(sound, signal);
    });
    hear?.setAttribute("title", "With a microphone, use headphones");
    this.#listenings.next();
    fill(this.#liveTools, pause, hear);
    this.#take(capture, true);
    viewport.reset();
    if (isListening) hear?.click();
  }

  /** Shows a capture that is complete. */
  show(capture, keepsView = false) {
    this.#listenings.next();
    fill(this.#liveTools);
    this.#take(capture, false);
    if (!keepsView) this.#viewport.reset();
  }

  hide() {
    this.#listenings.next();
    this.element.hidden = true;
    this.#build();
  }

  #take(capture, isFollowing) {
    Object.assign(this.#viewport, {capture, isFollowing});
    this.element.hidden = false;
    this.#build();
  }

  #build() {
    for (const lane of this.#lanes.splice(0)) lane.destroy();
    if (this.element.hidden) return;
    const {capture} = this.#viewport;
    const isAgainstHertz = (signal) => signal.port.bin_width && !this.#wantsSpectrogram;
    const lowest = capture.signals.findLast((signal) => signal.rate > 0 && !isAgainstHertz(signal));
    const unit = capture.hasRate ? " s" : "";
    this.#lanes = capture.signals.map((signal) => (isAgainstHertz(signal) ? new SpectrumLane(signal) :
      new Lane(signal, {wantsSpectrogram: this.#wantsSpectrogram, timeUnit: signal === lowest ? unit : null})));
    this.#eventList = capture.eventPorts.length > 0 ? new EventList(capture) : null;
    this.#modes.hidden = !capture.signals.some(hasWaveform);
    fill(this.#stack, ...this.#lanes.map((lane) => lane.element));
    fill(this.#below, this.#eventList?.element);
    this.#drawn = "";
  }

  #tick() {
    if (this.element.hidden || document.hidden) return;
    const {range, capture, isFollowing} = this.#viewport;
    const bounds = this.#lanes[0].bounds;
    if (!bounds) return;
    this.#placeNeedle(range, bounds);

    const state = `${range} ${capture.version} ${bounds.width}`;
    const began = performance.now();
    if (state === this.#drawn || began < this.#restUntil) return;
    this.#drawn = state;
    const events = capture.events.filter(({time, end = time}) => end >= range[0] && time <= range[1]);
    const marks = [...events, ...capture.alarms.map((alarm) => ({...alarm, end: capture.extent[1]}))];
    for (const lane of this.#lanes) lane.draw(range, marks);
    this.#eventList?.show(events, isFollowing);
    this.#restUntil = began + (performance.now() - began) / DRAWING_SHARE;
  }

  #placeNeedle([from, to], {left, width}) {
    const time = this.playhead.time();
    this.#needle.hidden = time === null || time < from || time > to;
    if (this.#needle.hidden) return;
    const x = left - this.#surface.getBoundingClientRect().left + (width * (time - from)) / (to - from);
    this.#needle.style.left = `${x}px`;
  }
}
