// Folds a graph's nodes into nested blocks, going by their names, so that hundreds make a short list. A block
// is always a run of neighbours in the graph's order, so every wire between blocks still points down.

/**
 * @typedef {object} GraphNode One of the `nodes` of `inspect --json`.
 * @property {string} name
 * @property {string} op
 * @property {string[]} inputs
 * @property {string[]} outputs
 * @property {number[]} shape
 * @property {number | null} rate
 * @property {[number, number]} ratio
 * @property {number | null} lookahead
 * @property {number} stream_bytes
 * @property {number} macs_per_frame
 * @property {boolean} [isLive] Added here: whether it reads a live parameter.
 *
 * @typedef {object} Block
 * @property {string} name
 * @property {GraphNode[]} nodes
 * @property {Block[]} children None for a single node.
 * @property {boolean} [isOneOp] Whether its nodes are the steps of what was written as one.
 * @property {boolean} [isOpen]
 */

const MOST_CHILDREN = 48;
const CHILDREN_OF_A_PART = 16;

/** "a/b.c" gives "a", "a/b" and "a/b.c". */
const prefixesOf = (name) => [...name.matchAll(/[^/.]+/g)].map((word) => name.slice(0, word.index + word[0].length));

/** An importer calls a node that it adds OWNER/OP.NUMBER. */
const ownerOf = (node) => node.name.match(/^(.+)\/[a-z_\d]+\.\d+$/)?.[1];

/**
 * Leaves out the nodes that only carry live parameters to their readers, which nobody wrote, and marks the readers.
 * @param {GraphNode[]} nodes
 * @returns {GraphNode[]}
 */
export function withoutControls(nodes) {
  const controls = new Set();
  return nodes.flatMap((node) => {
    const inputs = node.inputs.filter((name) => !controls.has(name));
    const isLive = inputs.length < node.inputs.length;
    const onlyCarries = isLive && inputs.length === 0 && node.macs_per_frame === 0 && node.outputs.length === 0;
    if (node.op !== "parameters" && !onlyCarries) return [{...node, inputs, isLive}];
    controls.add(node.name);
    return [];
  });
}

/** For each node, the names of the blocks that could hold it, from the outside in. */
function findPaths(nodes) {
  let neighbourhood = [];
  return nodes.map((node, at) => {
    if (node.op === "input") return [];
    const owner = ownerOf(node);
    const path = prefixesOf(owner ?? node.name);
    if (!owner) neighbourhood = path.slice(0, -1);
    if (!owner || !neighbourhood.includes(path.at(-1))) return path;
    // A model's unnamed sums and activations belong with the layer before them.
    return nodes[at + 1]?.name === owner ? path : neighbourhood;
  });
}

/** Cuts a list whose names show no structure into parts of even length. */
function shorten(blocks) {
  if (blocks.length <= MOST_CHILDREN) return blocks;
  const parts = [];
  for (let at = 0; at < blocks.length; at += CHILDREN_OF_A_PART) {
    const children = blocks.slice(at, at + CHILDREN_OF_A_PART);
    const nodes = children.flatMap((child) => child.nodes);
    const name = `${children[0].name} … ${children.at(-1).name.split("/").at(-1)}`;
    parts.push(children.length === 1 ? children[0] : {name, nodes, children});
  }
  return shorten(parts);
}

function group(entries, depth) {
  const runs = [];
  for (const entry of entries) {
    const name = entry.path[depth];
    if (name !== undefined && name === runs.at(-1)?.[0].path[depth]) runs.at(-1).push(entry);
    else runs.push([entry]);
  }
  return runs.map((run) => {
    const nodes = run.map(({node}) => node);
    if (run.length === 1) return {name: nodes[0].name, nodes, children: []};
    const children = group(run, depth + 1);
    if (children.length === 1) return children[0];
    const isOneOp = run.every(({path}) => path.length === depth + 1) && run.length <= CHILDREN_OF_A_PART;
    return {name: run[0].path[depth], nodes, children: shorten(children), isOneOp};
  });
}

/**
 * The top blocks, with the largest opened for as long as there are at most `mostRows` rows.
 * @param {GraphNode[]} nodes
 * @returns {Block[]}
 */
export function outline(nodes, mostRows) {
  const paths = findPaths(nodes);
  const blocks = group(nodes.map((node, at) => ({node, path: paths[at]})), 0);
  const isInput = (block) => block.nodes[0].op === "input";
  const top = [...blocks.filter(isInput), ...shorten(blocks.filter((block) => !isInput(block)))];

  const closed = [...top];
  for (let rows = top.length; closed.length > 0;) {
    const block = closed.sort((a, b) => a.nodes.length - b.nodes.length).pop();
    const isMostOfIt = block.nodes.length > nodes.length / 2;
    if (block.children.length === 0 || block.isOneOp) continue;
    if (rows + block.children.length > mostRows && !isMostOfIt) break;
    block.isOpen = true;
    rows += block.children.length;
    closed.push(...block.children);
  }
  return top;
}

/** Opens or closes all the blocks within. */
export function setAllOpen(blocks, isOpen) {
  for (const block of blocks) {
    block.isOpen = isOpen && block.children.length > 0;
    setAllOpen(block.children, isOpen);
  }
}

/**
 * The blocks that show, in order. An open block is a heading, followed by its children.
 * @returns {{block: Block, label: string, parent?: Block}[]} A label leaves out what the heading has said.
 */
export function visibleRows(blocks, parent, prefix = "") {
  return blocks.flatMap((block) => {
    const rest = block.name.startsWith(prefix) ? block.name.slice(prefix.length) : block.name.split("/").at(-1);
    const isNumbered = /^\.\d/.test(rest);
    const label = (isNumbered ? prefix.split("/").at(-1) + rest : rest.replace(/^[/.]+/, "")) || block.name;
    const isPart = !block.nodes[0].name.startsWith(block.name);
    const inner = block.isOpen ? visibleRows(block.children, block, isPart ? prefix : block.name) : [];
    return [{block, label, parent}, ...inner];
  });
}
