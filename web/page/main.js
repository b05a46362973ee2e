// Ties the page's parts together: files come in, become a pipeline, and that is shown and played.

import {fill, html} from "./dom.js";
import {showFacts} from "./facts.js";
import {Player} from "./player.js";
import {load} from "./pulseline/index.js";
import {showReadings} from "./readings.js";
import {Scope} from "./scope.js";
import {showSliders} from "./sliders.js";

const byId = (id) => document.getElementById(id);
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const sourceButtons = [...document.querySelectorAll("[data-source]")];
const HINT = "With the microphone, wear headphones.";

/** The model or pipeline that was chosen, the files that came with it, and the one that it still lacks. */
let chosen = {};
/** Counts the loads, so that a slow one cannot overwrite a later one. */
let loads = 0;

const scopes = [new Scope(byId("scope-in")), new Scope(byId("scope-out"))];
const player = new Player({
  onStart({source, description, node, analysers}) {
    const rate = node.context.sampleRate;
    const latency = node.latency > 0 ? `${(1000 * node.latency).toFixed(1)} ms` : "no delay";
    const resampling = (player.pipeline.inputs[0].rate ?? rate) === rate ? "" : ", with its resampling";
    showPlaying(source, `${description} at ${rate / 1000} kHz. The pipeline adds ${latency}${resampling}.`);
    scopes.forEach((scope, i) => scope.watch(analysers[i]));
    showReadings(byId("readings"), player.pipeline, node);
  },
  onStop() {
    showPlaying(undefined, HINT);
    for (const scope of scopes) scope.stop();
  },
  onError: (error) => showError("trouble", "It cannot play", error.message),
});

function showError(id, title, text) {
  fill(byId(id), html("strong", {}, title), text);
}

function showPlaying(source, text) {
  for (const button of sourceButtons) button.setAttribute("aria-pressed", button.dataset.source === source);
  byId("stop").disabled = !source;
  byId("playing").textContent = text;
  fill(byId("trouble"));
}

function settings() {
  const given = [...new FormData(byId("options"))].filter(([, value]) => value !== "");
  return Object.fromEntries(given.map(([name, value]) => [name, Number(value)]));
}

async function loadChosen() {
  const {main, name, files} = chosen;
  const number = ++loads;
  byId("status").textContent = `Loading ${name}…`;
  byId("settings").hidden = !/\.onnx$/i.test(name);
  fill(byId("refusal"));
  try {
    const attempt = (options) => load(main, {name, files, pulse: 128, ...options, ...settings()});
    // A pipeline may leave its rate to the signal, and yet need one.
    const pipeline = await (/\.json$/i.test(name) ? attempt().catch(() => attempt({rate: 48000})) : attempt());
    if (number !== loads) return;
    chosen.missing = undefined;
    byId("name").textContent = name;
    byId("facts").hidden = byId("listen").hidden = false;
    fill(byId("readings"));
    fill(byId("trouble"));
    for (const scope of scopes) scope.clear();
    showSliders(byId("sliders"), pipeline.parameters, (parameter, value) => player.set(parameter, value));
    player.use(pipeline);
    await showFacts(byId("figures"), byId("ports"), pipeline, () => number === loads);
    if (number === loads) byId("status").textContent = `${name} is ready.`;
  } catch (error) {
    if (number !== loads) return;
    player.stop();
    chosen.missing = error.missingFile && baseName(error.missingFile);
    byId("facts").hidden = byId("listen").hidden = true;
    byId("status").textContent = "";
    byId("settings").open = true;
    if (chosen.missing && !files.has(chosen.missing)) {
      showError("refusal", `${name} needs another file`, `Drop ${chosen.missing} here too.`);
    } else {
      showError("refusal", `${name} cannot be run`, error.message.replace(`${name}: `, ""));
    }
  }
}

function choose(main, name, files = new Map()) {
  chosen = {main, name, files};
  byId("options").reset();
  byId("settings").open = false;
  return loadChosen();
}

/** Files are what the chosen pipeline lacks, or else a new model with its own files, or else a sound. */
function take(list) {
  const files = new Map([...list].map((file) => [file.name, file]));
  const withEnding = (ending) => [...files.values()].find(({name}) => ending.test(name));
  const pipeline = withEnding(/\.json$/i);
  const model = withEnding(/\.(onnx|nam)$/i);
  const [first] = files.values();
  if (!first) return;
  if (files.has(chosen.missing) || (chosen.missing && !pipeline && !model)) {
    for (const [name, file] of files) chosen.files.set(name, file);
    loadChosen();
  } else if (!pipeline && !model && first.type.startsWith("audio/") && !byId("listen").hidden) {
    player.play("file", first);
  } else {
    const main = pipeline ?? model ?? first;
    choose(main, main.name, files);
  }
}

/** The picker is emptied, so that a file which has been edited can be chosen again. */
function onPick(id, use) {
  byId(id).addEventListener("change", ({target}) => {
    const files = [...target.files];
    target.value = "";
    if (files.length > 0) use(files);
  });
}

onPick("model-files", take);
onPick("sound-file", ([file]) => player.play("file", file));
byId("choose-model").addEventListener("click", () => byId("model-files").click());
byId("stop").addEventListener("click", () => player.stop());
byId("bypass").addEventListener("change", ({target}) => player.bypass(target.checked));
byId("options").addEventListener("submit", (event) => {
  event.preventDefault();
  loadChosen();
});
for (const button of document.querySelectorAll("[data-example]")) {
  const name = button.dataset.example;
  button.addEventListener("click", () => choose(fetch(`examples/${name}`).then((reply) => reply.blob()), name));
}
for (const button of sourceButtons) {
  const {source} = button.dataset;
  button.addEventListener("click", () => (source === "file" ? byId("sound-file").click() : player.play(source)));
}
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take(event.dataTransfer.files);
  });
}
player.bypass(byId("bypass").checked);
showPlaying(undefined, HINT);
