// What is said of a node, or of a closed block of them.

import {html} from "../dom.js";
import {countOf, formatBytes, formatCost, formatPace, formatShape, formatSpan} from "../format.js";

const sum = (nodes, measure) => nodes.reduce((total, node) => total + measure(node), 0);
const lookaheadOf = (nodes) => nodes.reduce((most, node) => Math.max(most, node.lookahead ?? Infinity), 0);

/** Multiply-adds for each frame of the first input. */
export const costOf = (nodes) => sum(nodes, ({macs_per_frame: macs, ratio: [up, down]}) => (macs * up) / down);

/** A file's `norm`, say, is three other ops in the graph. But the last node of a model is only one of its layers. */
const opAsWritten = ({written_op: op}) => (["model", "pipeline"].includes(op) ? null : op);

/** The op that does most of the work. */
function chiefOp(nodes) {
  const isPlumbing = (node) => ["reshape", "remap", "transpose", "pad", "crop"].includes(node.op);
  const weigh = (node) => (isPlumbing(node) ? -1 : costOf([node]));
  return nodes.reduce((chief, node) => (weigh(node) > weigh(chief) ? node : chief)).op;
}

/**
 * @param {import("./outline.js").Block} block
 * @param {import("./outline.js").GraphNode[]} sources The nodes outside it that it reads.
 * @param {{rate: number | null, cost: number}} whole The first input's rate, and the graph's cost.
 * @returns {{parts: HTMLElement[], details: string}}
 */
export function describeBlock({nodes, isOneOp}, label, sources, whole) {
  const last = nodes.at(-1);
  const cost = costOf(nodes);
  const lookahead = lookaheadOf(nodes);
  const added = lookahead - lookaheadOf(sources);
  const span = (frames) => formatSpan(frames === Infinity ? null : frames, whole.rate);
  const isNewPace = sources.length === 0 ? last.rate : formatPace(sources[0]) !== formatPace(last);

  let kind = countOf(nodes.length, "node");
  if (nodes.length === 1 || isOneOp) kind = opAsWritten(last) ?? chiefOp(nodes);
  if (nodes.some((node) => node.isLive)) kind += " · live";
  const share = html("span.share");
  share.style.width = `${(100 * cost) / (whole.cost || 1)}%`;
  const parts = [
    html("span.label", {}, label),
    html("span.shape", {}, formatShape(last.shape), isNewPace && ` ${formatPace(last)}`),
    html("span.op", {}, kind),
    html(added > 0 ? "span.delay.added" : "span.delay", {}, span(lookahead)),
    html("span.cost", {}, cost > 0 ? formatCost(cost, whole.rate) : "–"),
    share,
  ];
  const details = [
    formatPace(last),
    added > 0 ? `adds ${added === Infinity ? "a wait for the end" : `${span(added)} of delay`}` : "adds no delay",
    cost > 0 && `${Math.round((100 * cost) / whole.cost) || "under 1"}% of the cost`,
    `holds ${formatBytes(sum(nodes, (node) => node.stream_bytes))}`,
  ];
  return {parts, details: details.filter(Boolean).join(" · ")};
}

/** @param {import("../api.js").Port} port */
export function describeOutput(port, whole) {
  const parts = [
    html("span.label", {}, port.name),
    html("span.shape", {}, port.events ? "events" : `${formatShape(port.shape)} ${formatPace(port)}`),
    html("span.op", {}, "output"),
    html("span.delay", {}, formatSpan(port.lookahead, whole.rate)),
    html("span.cost"),
  ];
  return {parts, details: `A listener's delay, pulse by pulse: ${formatSpan(port.delay, port.rate)}`};
}
