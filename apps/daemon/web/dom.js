// Elements, and the small parts that views share. A string only ever becomes a text node or an attribute.

/** @typedef {Node | string | null | undefined | false} Child */

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/**
 * Makes an element, as in `html("a.quiet", {href, onclick}, "text")`.
 * @param {string} selector A tag, and perhaps classes.
 * @param {Record<string, unknown>} attributes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return furnish(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children, leaving out those that are absent. */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter(Boolean));
  return element;
}

/** Leaves equal text alone, so that a selection survives and a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Gives `parent` a child for each item. Children are kept by key, and so they keep the focus.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => HTMLElement} make
 * @param {(child: HTMLElement, item: T) => void} update
 */
export function reconcile(parent, items, keyOf, make, update) {
  const wanted = new Set(items.map(keyOf));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  items.forEach((item, at) => {
    const child = kept.get(keyOf(item)) ?? make(item);
    child.dataset.key = keyOf(item);
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
    update(child, item);
  });
}

export function panel(title, tools, ...children) {
  const head = html("header", {}, html("h2", {}, title), tools);
  return html("section.panel", {"aria-label": title}, head, ...children);
}

export function emptyState(title, ...explanation) {
  return html("div.empty", {}, html("strong", {}, title), html("p", {}, ...explanation));
}

/** Shows `[label, value, detail]` triples in a `dl.figures`. */
export function showFigures(list, figures) {
  const make = ([label]) => html("div", {}, html("dt", {}, label), html("dd"), html("dd.detail"));
  reconcile(list, figures, ([label]) => label, make, ({children}, [, value, detail = ""]) => {
    setText(children[1], value);
    setText(children[2], detail);
  });
}

/** A row of buttons of which one is pressed. `choose` gets its position. */
export function choice(label, names, chosen, choose) {
  const press = (at) => buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === at));
  const buttons = names.map((name, at) => html("button", {onclick() { press(at); choose(at); }}, name));
  press(chosen);
  return html("div.choice", {role: "group", "aria-label": label}, ...buttons);
}

/** A button that stays pressed. */
export function toggle(name, change) {
  const button = html("button", {"aria-pressed": "false"}, name);
  button.addEventListener("click", () => {
    const isOn = button.getAttribute("aria-pressed") === "false";
    button.setAttribute("aria-pressed", isOn);
    change(isOn);
  });
  return button;
}

/** The few latest things that went wrong, or that the user should know. */
export class Notices {
  element = html("div.notices", {role: "status"});

  /** @param {"error" | "note"} kind */
  add(kind, text) {
    const {children} = this.element;
    if ([...children].some((notice) => notice.textContent === text)) return;
    if (children.length >= 4) children[0].remove();
    this.element.append(html(`p.notice.${kind}`, {}, text));
  }

  clear() {
    fill(this.element);
  }
}

/** Calls `tick` at intervals until `signal` aborts. */
export function every(milliseconds, signal, tick) {
  if (signal.aborted) return;
  const timer = setInterval(tick, milliseconds);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Gives each of a series of tasks a signal, which aborts when the next begins or when `parent` aborts. */
export class Latest {
  #controller = new AbortController();

  /** @param {AbortSignal} [parent] */
  constructor(parent) {
    parent?.addEventListener("abort", () => this.#controller.abort());
  }

  next() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }
}
