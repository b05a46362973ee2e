// Polls the daemon, and shows the view that the address names: #/pipelines/NAME, #/streams or #/streams/ID.

import {getJson, token} from "./api.js";
import {emptyState, fill, html, Latest, setText} from "./dom.js";
import {Navigation} from "./views/navigation.js";
import {PipelineView} from "./views/pipeline_view.js";
import {StreamsView} from "./views/streams_view.js";
import {tokenForm} from "./views/token_form.js";

/** @typedef {{element: HTMLElement, update?: (status: import("./api.js").Status, id: string) => void}} View */

/** Often enough that an alarm shows within a second. */
const POLL_MILLISECONDS = 400;
const PATIENCE_MILLISECONDS = 15000;

const [main, health, outage, forget] = ["main", "#health", "#outage", "#forget"].map((selector) =>
  document.querySelector(selector));
const navigation = new Navigation(document.querySelector("nav"));
const views = new Latest();
const polls = new Latest();

/** @type {import("./api.js").Status | null} */
let status = null;
/** @type {{key: string, view: View} | null} */
let shown = null;

/** Keeps the view if it has this key, and otherwise ends it and makes another. */
function present(key, title, make) {
  if (shown?.key !== key) {
    shown = {key, view: make(views.next())};
    fill(main, shown.view.element);
    document.title = `${title} · pulseline`;
  }
  return shown.view;
}

function parseAddress() {
  const [, section = "", id = ""] = location.hash.split("/");
  try {
    return [section, decodeURIComponent(id)];
  } catch {
    return [section, id];
  }
}

function render() {
  if (!status) return;
  const [section, id] = parseAddress();
  const name = section === "pipelines" ? id : status.pipelines[0]?.name;
  if (section !== "streams" && name && name !== id) {
    history.replaceState(null, "", `#/pipelines/${encodeURIComponent(name)}`);
  }
  navigation.update(status, section === "streams" ? null : name);

  if (section === "streams") {
    present("streams", "Streams", (signal) => new StreamsView(signal)).update(status, id);
  } else if (status.pipelines.some((pipeline) => pipeline.name === name)) {
    present(`pipeline ${name}`, name, (signal) => new PipelineView(name, signal)).update(status);
  } else {
    const title = name ? `There is no pipeline “${name}”` : "No pipelines are loaded";
    const command = html("code", {}, `curl -T NAME.json ${new URL("v1/pipelines/NAME", location.href)}`);
    present(`none ${name}`, "No pipeline", () => ({element: emptyState(title, "Load one with ", command)}));
  }
}

function showHealth(state, text, trouble = "") {
  health.dataset.state = state;
  setText(health, text);
  setText(outage, trouble);
  outage.hidden = !trouble;
  forget.hidden = !token.get();
}

function askForToken() {
  const wasWrong = Boolean(token.get());
  token.forget();
  status = shown = null;
  navigation.hide();
  showHealth("locked", "Locked");
  present("token", "Token", () => ({element: tokenForm(wasWrong, poll)}));
  main.querySelector("input").focus();
}

async function poll() {
  const turn = polls.next();
  const deadline = AbortSignal.timeout(PATIENCE_MILLISECONDS);
  const lists = ["v1/pipelines", "v1/streams"].map((path) => getJson(path, deadline));
  const answer = await Promise.all(lists).catch((error) => error);
  if (turn.aborted) return;
  if (answer.status === 401) {
    askForToken();
    return;
  }
  // The list of streams is written on the daemon's event loop, so a long one is asked for less often.
  const wait = POLL_MILLISECONDS * Math.max(1, (status?.streams.length ?? 0) / 200);
  setTimeout(() => turn.aborted || document.hidden || poll(), wait);
  if (Array.isArray(answer)) {
    status = {pipelines: answer[0], streams: answer[1]};
    showHealth("up", "Connected");
    render();
  } else {
    const cause = answer.status ? `The daemon says: ${answer.message}.` : "The daemon does not answer.";
    showHealth("down", "Not connected", `${cause} The page keeps trying; what it shows may be out of date.`);
  }
}

addEventListener("hashchange", render);
document.addEventListener("visibilitychange", () => document.hidden || shown?.key === "token" || poll());
// A file that misses the drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
document.querySelector("#skip").addEventListener("click", () => main.focus());
forget.addEventListener("click", () => {
  token.forget();
  poll();
});
poll();
