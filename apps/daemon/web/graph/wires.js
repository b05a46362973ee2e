// The arrows between a column of cards. One to the next card goes straight down. The others from a card share
// one lane to the left, so a signal that feeds every layer is a single line with a branch to each.

import {svg} from "../dom.js";

const LANE_WIDTH = 11;
const WIDEST_GUTTER = 110;
/** Between the cards and the nearest lane. */
const CLEARANCE = 16;

/** @typedef {{from: number, to: number, lane?: number}} Wire Cards by position. Lane 0 is the nearest. */

/**
 * Gives lanes to the wires that skip a card: the nearest to the shortest, so that few cross.
 * @param {Wire[]} wires
 * @returns {number} The lanes in use.
 */
export function assignLanes(wires) {
  const skips = wires.filter(({from, to}) => to > from + 1);
  const reach = new Map();
  for (const {from, to} of skips) reach.set(from, Math.max(to, reach.get(from) ?? 0));

  const lanes = [];
  const laneOf = new Map();
  for (const [from, to] of [...reach].sort((a, b) => a[1] - a[0] - (b[1] - b[0]))) {
    const free = lanes.findIndex((spans) => spans.every(([start, end]) => end <= from || to <= start));
    const lane = free < 0 ? lanes.push([]) - 1 : free;
    lanes[lane].push([from, to]);
    laneOf.set(from, lane);
  }
  for (const wire of skips) wire.lane = laneOf.get(wire.from);
  return lanes.length;
}

/** The room that so many lanes need to the left of the cards. */
export const gutterFor = (lanes) => (lanes === 0 ? 0 : Math.min(CLEARANCE + (lanes - 1) * LANE_WIDTH, WIDEST_GUTTER));

/**
 * @param {Wire[]} wires
 * @param {{left: number, top: number, bottom: number}[]} boxes Where the cards are.
 * @returns {SVGElement[]} A path for each wire.
 */
export function drawWires(wires, lanes, boxes) {
  const spacing = (gutterFor(lanes) - CLEARANCE) / Math.max(lanes - 1, 1);
  return wires.map(({from, to, lane}) => {
    const {left, bottom} = boxes[from];
    const {top} = boxes[to];
    if (lane === undefined) return svg("path", {d: `M${left + 18} ${bottom}V${top - 1}m-4 -5l4 5l4 -5`});
    const x = left - CLEARANCE - lane * spacing;
    const out = `M${left} ${bottom - 14}H${x + 7}q-7 0 -7 7`;
    return svg("path", {d: `${out}V${top + 7}q0 7 7 7H${left - 1}m-5 -4l5 4l-5 4`});
  });
}
