// The ways in which clips go into a stream.

import {every} from "../dom.js";
import {lengthOf} from "./clips.js";

const VALUES_A_MESSAGE = 1 << 16;
const TICK_MILLISECONDS = 20;
/** The pace of a pipeline that has no rate. */
const FRAMES_A_SECOND = 100;

/** Clips for a stream's inputs, counted in its groups of frames. They stop at the end of the shortest. */
class Reel {
  #connection;
  #clips;
  #frames;

  constructor(connection, clips) {
    const {capture: {inputs}, group} = connection;
    this.#connection = connection;
    this.#clips = clips;
    this.#frames = inputs.map(({port: {ratio: [up, down]}}) => (group * up) / down);
    this.length = Math.min(...clips.map((clip, at) => Math.floor(lengthOf(clip) / this.#frames[at])));
    const values = inputs.reduce((sum, {size}, at) => sum + size * this.#frames[at], 0);
    this.mostAtOnce = Math.ceil(VALUES_A_MESSAGE / values);
  }

  /** Sends some of the groups [from, to), and returns how many. */
  send(from, to) {
    const end = Math.min(to, from + this.mostAtOnce, this.length);
    this.#connection.send(this.#clips.map(({values}, at) => {
      const size = this.#frames[at] * this.#connection.capture.inputs[at].size;
      return values.subarray(from * size, end * size);
    }));
    return end - from;
  }
}

/**
 * Sends the clips as fast as the daemon takes them, and waits for the last result.
 * @param {import("../connection.js").Connection} connection
 * @param {import("./clips.js").Clip[]} clips
 */
export async function feedAtOnce(connection, clips) {
  const reel = new Reel(connection, clips);
  for (let sent = 0; sent < reel.length && connection.isOpen;) {
    if (connection.hasRoom) sent += reel.send(sent, reel.length);
    else await new Promise((resolve) => setTimeout(resolve, TICK_MILLISECONDS));
  }
  await connection.flush();
}

/** Sends the clips at their own pace, over and over, until `signal` aborts. */
export function feedInALoop(connection, clips, signal) {
  const reel = new Reel(connection, clips);
  const {hasRate, inputs: [{rate}]} = connection.capture;
  const groupsASecond = (hasRate ? rate : FRAMES_A_SECOND) / connection.group;
  let [at, owed, then] = [0, 0, performance.now()];
  every(TICK_MILLISECONDS, signal, () => {
    const now = performance.now();
    // After a stall, at most two seconds are made up.
    owed = Math.min(owed + (groupsASecond * (now - then)) / 1000, Math.max(2 * groupsASecond, 1));
    then = now;
    while (owed >= 1 && reel.length > 0 && connection.hasRoom) {
      const sent = reel.send(at, at + Math.floor(owed));
      owed -= sent;
      at = (at + sent) % reel.length;
    }
  });
}
