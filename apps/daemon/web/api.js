// The daemon's routes, with the token. Paths are relative, so that a proxy may put the daemon in any folder.

/**
 * @typedef {object} Port
 * @property {string} name
 * @property {number[]} shape
 * @property {number | null} rate
 * @property {[number, number]} ratio So many frames for so many of the first input.
 * @property {"points" | "spans" | null} [events]
 * @property {string[]} [labels]
 * @property {number} [bin_width] If the frames are spectra, the Hz from one bin to the next.
 * @property {string[]} [spectrum_labels] The channels that those spectra are of.
 * @property {number | null} [lookahead]
 * @property {number | null} [delay]
 *
 * @typedef {object} Pipeline An entry of /v1/pipelines.
 * @property {string} name
 * @property {number} revision
 * @property {number} streams
 * @property {number} pulse
 * @property {Record<string, number>} parameters
 * @property {Port[]} inputs
 * @property {Port[]} outputs
 *
 * @typedef {object} Stream An entry of /v1/streams.
 * @property {number} id
 * @property {string} pipeline
 * @property {string | null} key
 * @property {string} source
 * @property {boolean} connected
 * @property {boolean} recording
 * @property {Record<string, number>} parameters
 * @property {number | null} rate
 * @property {number} frames
 * @property {number} load
 * @property {number | null} latency_ms
 * @property {{output: string, channel?: string | number, time: number}[]} alarms
 * @property {{name: string, size: number, labels: string[], values: number[]} | null} last
 * @property {number | null} last_heard_seconds
 *
 * @typedef {{pipelines: Pipeline[], streams: Stream[]}} Status
 */

const TOKEN_KEY = "pulseline-token";

/** Kept for this tab only, and never put in a URL. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (text) => sessionStorage.setItem(TOKEN_KEY, text),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const pipelinePath = (name) => `v1/pipelines/${encodeURIComponent(name)}`;

function locate(path, query = {}) {
  const url = new URL(path, location.href);
  for (const [key, value] of Object.entries(query)) {
    if (value) url.search += `${url.search && "&"}${key}=${encodeURIComponent(value)}`;
  }
  return url;
}

/**
 * @param {string} path
 * @param {RequestInit & {query?: object}} options Empty values of the query are left out.
 * @returns {Promise<Response>}
 */
export async function request(path, {query, ...options} = {}) {
  const headers = token.get() ? {authorization: `Bearer ${token.get()}`} : {};
  const response = await fetch(locate(path, query), {headers, ...options});
  if (response.ok) return response;
  const body = await response.json().catch(() => ({message: `the answer was HTTP ${response.status}`}));
  throw new Refusal(response.status, body.message);
}

export const getJson = async (path, signal) => (await request(path, {signal})).json();

/** A page cannot set a WebSocket's headers, so the token goes as a subprotocol, which may hold no brackets. */
export function openSocket(path, query) {
  const url = locate(path, query);
  url.protocol = url.protocol.replace("http", "ws");
  const secret = encodeURIComponent(token.get() ?? "").replaceAll("(", "%28").replaceAll(")", "%29");
  const socket = new WebSocket(url, ["pulseline", `bearer.${secret}`]);
  socket.binaryType = "arraybuffer";
  return socket;
}
