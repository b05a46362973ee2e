// A slider and a box for each live parameter.

import {html} from "./dom.js";
import {formatNumber} from "./format.js";

/** Where a parameter declares no range. This one is round, starts at zero unless `value` is below, and has headroom. */
function rangeFor(value) {
  const size = Math.abs(value);
  const decade = 10 ** Math.floor(Math.log10(2 * size));
  const round = [1, 2, 5, 10].map((digit) => digit * decade).find((limit) => limit >= 2 * size);
  const most = size === 0 || (size >= 0.05 && size < 1) ? 1 : round;
  return [value < 0 ? -most : 0, most];
}

class Slider {
  #range;
  #box;
  #declared;

  constructor(name, first, declared, change) {
    this.#declared = declared;
    const take = (source) => {
      const value = Math.min(Math.max(source.valueAsNumber, declared.min ?? -Infinity), declared.max ?? Infinity);
      if (Number.isFinite(value)) change(value);
      this.show(Number.isFinite(value) ? value : this.#range.valueAsNumber);
    };
    this.#range = html("input", {type: "range", min: 0, max: 0, oninput: () => take(this.#range)});
    this.#box = html("input", {type: "number", step: "any", "aria-label": `${name}, as a number`});
    this.#box.addEventListener("change", () => take(this.#box));
    const title = declared.unit ? `${name} (${declared.unit})` : name;
    const label = html("label", {}, html("span", {title}, title), this.#range);
    this.element = html("div.slider", {}, label, this.#box);
    this.#widen(first);
    this.show(first);
  }

  #widen(value) {
    const [low, high] = rangeFor(value);
    const {min = Math.min(low, this.#range.min), max = Math.max(high, this.#range.max)} = this.#declared;
    const isDeclared = "min" in this.#declared || "max" in this.#declared;
    Object.assign(this.#range, {min, max, step: isDeclared ? "any" : formatNumber(max / 100)});
  }

  show(value) {
    if (value < Number(this.#range.min) || value > Number(this.#range.max)) this.#widen(value);
    this.#range.value = value;
    this.#box.value = formatNumber(value, 6);
  }
}

export class Sliders {
  /** The values that the user has chosen. @type {Map<string, number>} */
  chosen = new Map();
  #sliders = new Map();

  /**
   * @param {{parameters: Record<string, number>, parameter_ranges: object}} owner A pipeline or a stream.
   * @param {(name: string, value: number) => void} change
   */
  constructor(owner, change) {
    this.element = html("div.sliders", {role: "group", "aria-label": "Live parameters"});
    for (const [name, first] of Object.entries(owner.parameters)) {
      const slider = new Slider(name, first, owner.parameter_ranges?.[name] ?? {}, (value) => {
        this.chosen.set(name, value);
        change(name, value);
      });
      this.#sliders.set(name, slider);
      this.element.append(slider.element);
    }
  }

  /** Shows values that were set elsewhere, except in a slider that is in use. */
  follow(parameters) {
    for (const [name, value] of Object.entries(parameters)) {
      const slider = this.#sliders.get(name);
      if (slider && !slider.element.contains(document.activeElement)) slider.show(value);
    }
  }
}
