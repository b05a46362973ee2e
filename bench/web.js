// The browser's library against the native command. scripts/bench-web runs it, with the paths of the package, the
// command and the corpus.
//
// Each figure is the best of several short rounds, in which the three take turns. The library's includes what
// JavaScript does for a push.

import {execFileSync} from "node:child_process";
import {readFileSync} from "node:fs";
import {basename, join, resolve} from "node:path";
import {argv, version} from "node:process";
import {pathToFileURL} from "node:url";
import {gzipSync} from "node:zlib";

const ROUNDS = 20;
const ROUND_SECONDS = 0.03;
const [folder, command, corpus] = argv.slice(2);
const {load} = await import(pathToFileURL(resolve(folder, "index.js")));

const CASES = [
  {title: "NAM A1 standard", path: join(corpus, "models/a1-standard.nam"), pulse: 128},
  {title: "NAM A2", path: join(corpus, "models/a2.nam"), pulse: 128},
  {title: "GTCRN, with its STFT", path: join(corpus, "pipelines/denoise.json"), model: "gtcrn.onnx", pulse: 256},
  {title: "Silero VAD", path: join(corpus, "pipelines/silero.json"), model: "silero.onnx", pulse: 512},
  {title: "Headphone EQ and limiter", path: "examples/headphones.json", pulse: 128},
];

function timesRealTime(stream, chunk, chunkSeconds) {
  const began = performance.now();
  let pushes = 0;
  for (; performance.now() - began < 1000 * ROUND_SECONDS; pushes += 8) {
    for (let i = 0; i < 8; i++) stream.push(chunk);
  }
  return 1000 * pushes * chunkSeconds / (performance.now() - began);
}

function nativeTimesRealTime(path, pulse) {
  const words = ["bench", path, "--pulse", pulse, "--seconds", ROUND_SECONDS, "--json"];
  return JSON.parse(execFileSync(command, words.map(String))).realtime_factor;
}

async function measure({path, model, pulse}) {
  const files = model ? {[model]: readFileSync(join(corpus, "models", model))} : {};
  const pipeline = await load(readFileSync(path), {name: basename(path), files, pulse});
  const [{channels, rate}] = pipeline.inputs;
  const silence = new Float32Array(pulse * channels);
  const noise = silence.map(() => (Math.random() - 0.5) / 4);
  const [loud, quiet] = [pipeline.stream(), pipeline.stream()];
  // The silence follows a sound, so that filters have something to decay from.
  quiet.push(noise);
  const rounds = Array.from({length: ROUNDS}, () => [
    timesRealTime(loud, noise, pulse / rate),
    timesRealTime(quiet, silence, pulse / rate),
    nativeTimesRealTime(path, pulse),
  ]);
  return rounds[0].map((_, column) => Math.max(...rounds.map((round) => round[column])));
}

console.log(`node ${version}\n`);
console.log("| Pipeline | Pulse | WebAssembly | The same in silence | Native | Native is faster by |");
console.log("|---|---|---|---|---|---|");
for (const each of CASES) {
  const [sound, silence, native] = await measure(each);
  const figures = [sound, silence, native].map((figure) => figure.toFixed(0));
  const ratio = `${(native / sound).toFixed(1)}x`;
  console.log(`| ${[each.title, each.pulse, ...figures, ratio].join(" | ")} |`);
}
const wasm = readFileSync(join(folder, "pulseline.wasm"));
const kilobytes = ({length}) => `${Math.round(length / 1000)} kB`;
console.log(`\npulseline.wasm is ${kilobytes(wasm)}, and ${kilobytes(gzipSync(wasm, {level: 9}))} gzipped.`);
