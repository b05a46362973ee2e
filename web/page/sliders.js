import {fill, html} from "./dom.js";

/** Where a parameter states no end, its slider reaches twice its first value. */
function rangeOf({value, min, max}) {
  const reach = Math.abs(value) || 1;
  return [min ?? (value > 0 ? 0 : value - reach), max ?? value + reach];
}

/** A slider for each live parameter, which calls `set(name, value)`. */
export function showSliders(parent, parameters, set) {
  fill(parent, ...parameters.map((parameter) => {
    const [min, max] = rangeOf(parameter);
    const shown = html("span.value", {"aria-hidden": "true"});
    const slider = html("input", {type: "range", min, max, step: "any", value: parameter.value});
    const show = () => {
      shown.textContent = `${Number(slider.valueAsNumber.toPrecision(3))} ${parameter.unit}`.trim();
      slider.setAttribute("aria-valuetext", shown.textContent);
    };
    slider.addEventListener("input", () => {
      show();
      set(parameter.name, Math.min(Math.max(slider.valueAsNumber, min), max));
    });
    show();
    return html("label", {}, html("span", {}, parameter.name), shown, slider);
  }));
}
