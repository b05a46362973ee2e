// The files chosen for a pipeline's inputs, and what the user says about them.

import {fill, html} from "../dom.js";
import {formatRate, formatSpan} from "../format.js";
import {checkRate, fitClip, lengthOf, readClip} from "./clips.js";

export class FileForm {
  #pipeline;
  #change;
  /** For each input. @type {(File | undefined)[]} */
  #files;
  #columns = html("input", {placeholder: "all", size: 9, title: "Headings or numbers, such as x,y,z or 2,3,4"});
  #rate = html("input", {type: "number", min: 0, step: "any", title: "The file's frames a second"});
  #columnsField = html("label", {hidden: true}, "Columns", this.#columns);
  #rateField = html("label", {hidden: true}, "Rate", this.#rate);
  #summary = html("p.files");

  /**
   * @param {import("../api.js").Pipeline} pipeline
   * @param {() => void} change Called when there is something new to read.
   */
  constructor(pipeline, change) {
    const {inputs} = pipeline;
    this.#pipeline = pipeline;
    this.#change = change;
    this.#files = inputs.map(() => undefined);
    this.#rate.placeholder = inputs[0].rate ?? "none";
    this.buttons = inputs.flatMap(({name}, at) => {
      const picker = html("input", {type: "file", hidden: true});
      picker.addEventListener("change", () => {
        this.take([...picker.files], at);
        picker.value = "";
      });
      const label = inputs.length === 1 ? "Choose a file" : `Choose a file for ${name}`;
      return [html("button", {onclick: () => picker.click()}, label), picker];
    });
    this.element = html("div.file-form", {hidden: true, onchange: change},
      this.#summary, this.#columnsField, this.#rateField);
  }

  get isComplete() {
    return this.#files.every(Boolean);
  }

  /** Gives files to the inputs in order, by default from the first that has none. */
  take(files, first = Math.max(this.#files.indexOf(undefined), 0)) {
    if (files.length === 0) return;
    files.slice(0, this.#files.length - first).forEach((file, at) => (this.#files[first + at] = file));
    this.#columns.value = this.#rate.value = "";
    this.#columnsField.hidden = this.#rateField.hidden = true;
    this.#describe();
    this.#change();
  }

  #describe(detail) {
    const names = this.#files.map((file, at) => file?.name ?? `no file yet for ${this.#pipeline.inputs[at].name}`);
    fill(this.#summary, html("strong", {}, names.join(", ")), detail);
    this.element.hidden = false;
  }

  /** @returns {Promise<{clips: import("./clips.js").Clip[], rate: number | null, isTable: boolean,
   *   notes: string[]}>} */
  async read(signal) {
    const {name, inputs} = this.#pipeline;
    const givenRate = this.#rate.valueAsNumber || null;
    const clips = await Promise.all(inputs.map(async (port, at) => {
      const file = this.#files[at];
      const query = at === 0 ? {columns: this.#columns.value.trim(), rate: givenRate} : {};
      // A table that cannot be read whole may be mended by choosing its columns.
      if (at === 0 && /\.(csv|tsv|txt)$/i.test(file.name)) this.#columnsField.hidden = false;
      try {
        const clip = await readClip(file, name, {input: port.name, ...query}, signal);
        if (at > 0) checkRate(clip, port);
        else [this.#columnsField.hidden, this.#rateField.hidden] = [!clip.isTable, Boolean(clip.rate)];
        return fitClip(clip, port);
      } catch (error) {
        throw new Error(`${file.name}: ${error.message.replace(/^body: /, "")}`);
      }
    }));
    signal.throwIfAborted();

    const rate = clips[0].rate ?? givenRate ?? inputs[0].rate;
    const resampled = inputs[0].rate && rate !== inputs[0].rate ? `, resampled to ${formatRate(inputs[0].rate)}` : "";
    this.#describe(`${formatSpan(lengthOf(clips[0]), rate)}${rate ? ` at ${formatRate(rate)}` : ""}${resampled}`);
    const notes = clips.flatMap((clip, at) => clip.notes.map((note) => `${this.#files[at].name}: ${note}`));
    return {clips, rate, isTable: clips[0].isTable, notes};
  }
}
