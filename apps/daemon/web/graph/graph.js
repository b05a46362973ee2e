// A pipeline as cards and arrows. Cards stand in one column, in the order in which they run, so that text keeps
// its size however large the graph is, and the keys are those of a tree.

import {fill, html, panel, svg, toggle} from "../dom.js";
import {countOf} from "../format.js";
import {costOf, describeBlock, describeOutput} from "./cards.js";
import {outline, setAllOpen, visibleRows, withoutControls} from "./outline.js";
import {assignLanes, drawWires, gutterFor} from "./wires.js";

const ROWS_AT_FIRST = 16;

export class Graph {
  #nodes;
  #outputs;
  #whole;
  #blocks;
  #tree = html("div.tree", {role: "tree", "aria-label": "Nodes", onkeydown: (event) => this.#press(event)});
  #drawing = svg("svg", {"aria-hidden": "true"});
  #details = html("p.details", {}, "Each card has a frame's shape, the delay so far, and the cost.");
  /** Headings and cards. @type {{element: HTMLElement, block?: object, parent?: object}[]} */
  #rows = [];
  #cards = [];
  #wires = [];
  #lanes = 0;

  /**
   * @param {{nodes: import("./outline.js").GraphNode[]}} description
   * @param {import("../api.js").Pipeline} pipeline
   */
  constructor(description, {inputs, outputs}) {
    const nodes = withoutControls(description.nodes);
    this.#nodes = new Map(nodes.map((node) => [node.name, node]));
    this.#outputs = outputs.map((port) => ({port, source: nodes.find((node) => node.outputs.includes(port.name))}));
    this.#whole = {rate: inputs[0].rate, cost: costOf(nodes)};
    this.#blocks = outline(nodes, ROWS_AT_FIRST);

    const unfold = toggle("Open all", (isOn) => {
      if (isOn) setAllOpen(this.#blocks, true);
      else this.#blocks = outline(nodes, ROWS_AT_FIRST);
      this.#render();
    });
    const tools = html("div.tools", {}, html("p.summary", {}, countOf(nodes.length, "node")),
      this.#blocks.length < nodes.length && unfold);
    const sheet = html("div.sheet", {}, this.#drawing, this.#tree);
    this.element = panel("Graph", tools, html("div.graph", {}, sheet), this.#details);
    this.#render();
    new ResizeObserver(() => this.#draw()).observe(this.#tree);
  }

  #render(focused) {
    const cardOf = new Map();
    const levelOf = new Map();
    [this.#cards, this.#wires] = [[], []];
    const addCard = (selector, name, sources, {parts, details}) => {
      const to = this.#cards.length;
      for (const from of new Set(sources.map((node) => cardOf.get(node)))) this.#wires.push({from, to});
      const point = () => this.#point(to, name, details);
      this.#cards.push(html(selector, {onfocus: point, onpointerenter: point}, ...parts));
      return this.#cards[to];
    };

    this.#rows = visibleRows(this.#blocks).map(({block, label, parent}) => {
      let element = html("div.heading", {}, html("span.label", {}, label));
      if (!block.isOpen) {
        const read = block.nodes.flatMap((node) => node.inputs).map((name) => this.#nodes.get(name));
        const sources = read.filter((node) => cardOf.has(node));
        for (const node of block.nodes) cardOf.set(node, this.#cards.length);
        const selector = block.nodes[0].op === "input" ? "div.card.port" : "div.card";
        element = addCard(selector, block.name, sources, describeBlock(block, label, sources, this.#whole));
      }
      levelOf.set(block, (levelOf.get(parent) ?? 0) + 1);
      element.setAttribute("aria-level", levelOf.get(block));
      if (block.children.length > 0) element.setAttribute("aria-expanded", Boolean(block.isOpen));
      element.addEventListener("click", () => this.#setOpen(block, !block.isOpen));
      return {element, block, parent};
    });
    for (const {port, source} of this.#outputs) {
      this.#rows.push({element: addCard("div.card.port", port.name, [source], describeOutput(port, this.#whole))});
    }

    for (const {element} of this.#rows) Object.assign(element, {role: "treeitem", tabIndex: -1});
    this.#rows[0].element.tabIndex = 0;
    this.#lanes = assignLanes(this.#wires);
    this.#tree.style.paddingLeft = `${gutterFor(this.#lanes)}px`;
    fill(this.#tree, ...this.#rows.map(({element}) => element));
    this.#draw();
    if (focused) this.#focus(this.#rows.find(({block}) => block === focused));
  }

  #draw() {
    const boxes = this.#cards.map(({offsetLeft: left, offsetTop: top, offsetHeight}) =>
      ({left, top, bottom: top + offsetHeight}));
    fill(this.#drawing, ...drawWires(this.#wires, this.#lanes, boxes));
  }

  /** Lights a card's wires, and says more about it. */
  #point(card, name, details) {
    fill(this.#details, html("strong", {}, name), details);
    const paths = this.#drawing.children;
    this.#wires.forEach(({from, to}, at) => paths[at].classList.toggle("lit", from === card || to === card));
  }

  #setOpen(block, isOpen) {
    if (block.children.length === 0) return;
    block.isOpen = isOpen;
    this.#render(block);
  }

  #focus(row) {
    if (!row) return;
    for (const {element} of this.#rows) element.tabIndex = element === row.element ? 0 : -1;
    row.element.focus();
  }

  #press(event) {
    const rows = this.#rows;
    const at = rows.findIndex(({element}) => element === event.target);
    const {block, parent} = rows[at];
    const click = () => event.target.click();
    const action = {
      ArrowDown: () => this.#focus(rows[at + 1]),
      ArrowUp: () => this.#focus(rows[at - 1]),
      Home: () => this.#focus(rows[0]),
      End: () => this.#focus(rows.at(-1)),
      ArrowRight: () => (block?.isOpen ? this.#focus(rows[at + 1]) : click()),
      ArrowLeft: () => (block?.isOpen ? click() : this.#focus(parent && rows.find((row) => row.block === parent))),
      Enter: click,
      " ": click,
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
