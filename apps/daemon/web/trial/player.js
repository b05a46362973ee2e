// Plays a finished result, or what went in, and offers the outputs as files.

import {choice, fill, html} from "../dom.js";
import {isSound} from "../scope/signal.js";
import {eventsToCsv, signalToCsv, toWav} from "./exports.js";

function saveButton(name, makeBlob) {
  const onclick = () => {
    const href = URL.createObjectURL(makeBlob());
    html("a", {href, download: name}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  return html("button.link", {onclick}, `Save ${name}`);
}

export class Player {
  element = html("div.player", {hidden: true});
  #audio = html("audio", {controls: true, controlslist: "nodownload noplaybackrate"});
  #choices = html("div");
  #saves = html("div.tools");
  #chosen = 0;
  /** The time at which the sound begins. */
  #origin = 0;

  constructor(signal) {
    fill(this.element, this.#choices, this.#audio, this.#saves);
    signal.addEventListener("abort", () => this.hide());
  }

  time() {
    return this.element.hidden || this.#audio.currentTime === 0 ? null : this.#origin + this.#audio.currentTime;
  }

  seek(time) {
    if (!this.element.hidden && !this.#audio.hidden) this.#audio.currentTime = time - this.#origin;
  }

  /**
   * If it is already showing, it carries on from the same moment.
   * @param {import("../scope/capture.js").Capture} capture
   */
  show(capture) {
    const {sounds, outputs, eventPorts, events} = capture;
    const load = (at) => {
      this.#chosen = at;
      this.#load(sounds[at]);
    };
    this.#audio.hidden = sounds.length === 0;
    if (sounds.length > 0) load(Math.min(this.#chosen, sounds.length - 1));
    const names = sounds.map(({name}) => name);
    fill(this.#choices, sounds.length > 1 && choice("Signal to hear", names, this.#chosen, load));
    fill(this.#saves,
      ...outputs.map((signal) => (isSound(signal.port) ?
        saveButton(`${signal.name}.wav`, () => toWav(signal)) :
        saveButton(`${signal.name}.csv`, () => signalToCsv(signal)))),
      ...eventPorts.map((port) => saveButton(`${port.name}.csv`, () => eventsToCsv(events, port))));
    this.element.hidden = false;
  }

  hide() {
    this.element.hidden = true;
    this.#audio.pause();
    URL.revokeObjectURL(this.#audio.src);
  }

  #load(sound) {
    const audio = this.#audio;
    const {paused, currentTime} = audio;
    URL.revokeObjectURL(audio.src);
    this.#origin = sound.start / sound.rate;
    audio.src = URL.createObjectURL(toWav(sound));
    audio.currentTime = this.element.hidden ? 0 : currentTime;
    // A newer sound may replace this one before it starts.
    if (!paused) audio.play().catch(() => {});
  }
}
