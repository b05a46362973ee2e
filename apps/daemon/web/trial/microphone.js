import {frameSize, isSound} from "../scope/signal.js";

const EXCUSES = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the site's settings, and try again.",
  NotFoundError: "The browser finds no microphone.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

/** Whether a pipeline with these inputs could take a microphone. One with no rate takes any. */
export const takesMicrophone = (inputs) =>
  inputs.length === 1 && isSound({...inputs[0], rate: inputs[0].rate ?? Infinity});

/**
 * Opens the microphone until `signal` aborts, without the browser's own processing.
 * @param {import("../api.js").Port} port
 * @param {() => void} onUnplugged
 * @returns {Promise<{rate: number, start: (take: (values: Float32Array) => void) => void}>}
 */
export async function openMicrophone(port, signal, onUnplugged) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the microphone only to pages on localhost or HTTPS. Use a proxy or an SSH tunnel.");
  }
  const audio = {echoCancellation: false, noiseSuppression: false, autoGainControl: false};
  const media = await navigator.mediaDevices.getUserMedia({audio}).catch((error) => {
    throw new Error(EXCUSES[error.name] ?? error.message);
  });
  const [track] = media.getAudioTracks();
  const context = new AudioContext();
  const close = () => {
    track.stop();
    context.close();
  };
  if (signal.aborted) close();
  signal.throwIfAborted();
  signal.addEventListener("abort", close);
  track.addEventListener("ended", onUnplugged);

  await context.audioWorklet.addModule("trial/tap.js");
  const tap = new AudioWorkletNode(context, "tap",
    {numberOfOutputs: 0, channelCount: frameSize(port.shape), channelCountMode: "explicit"});
  return {
    rate: context.sampleRate,
    start(take) {
      tap.port.onmessage = ({data}) => signal.aborted || take(data);
      context.createMediaStreamSource(media).connect(tap);
    },
  };
}
