/** A file's contents. Text is taken as UTF-8. */
export type Contents = ArrayBuffer | ArrayBufferView | Blob | Response | string;

/** Frames, each after the other, with their channels interleaved. */
export type Samples = Float32Array | Float64Array | readonly number[];

/** For several inputs, the samples by name. An input may be left out, and one that is ahead waits for the others. */
export type Input = Samples | { readonly [input: string]: Samples };

/** What one output gives: frames in the pipeline's precision, or events. */
export type Output = Float32Array | Float64Array | SignalEvent[];

/** With several outputs, each one's result by name. */
export type Result = Output | { [output: string]: Output };

/** A number, nested lists of them, or the path of a tensor among `files`. */
export type Tensor = number | boolean | string | Float32Array | Float64Array | readonly Tensor[];

export interface LoadOptions {
  /** The file's name, for messages. Its ending tells its kind. By default a File's own, or one that suits the bytes. */
  name?: string;
  /** The files that it names, by path. A name with no folder also serves for that name in any one folder. */
  files?: { readonly [path: string]: Contents | Promise<Contents> } | Map<string, Contents | Promise<Contents>>;
  /** The frames that the plan is tuned for. Chunks of any size give the same result. */
  pulse?: number;
  /** Frames a second, for inputs that state none. */
  rate?: number;
  /** Whether `rate` also holds for a sole input that states another, which is then resampled to it. */
  resample?: boolean;
  /** The outputs to keep, in this order. */
  outputs?: readonly string[];
  /** Narrows the weights, trading accuracy for speed. */
  quantize?: "float16" | "int8";
  /** Limits to change, such as `{nodes: "1M"}`. */
  limits?: { readonly [name: string]: number | string };

  // For a bare model, the attributes of the `model` op.

  axis?: number | readonly number[];
  window?: number;
  hop?: number;
  context?: readonly [number, number];
  maxFrames?: number;
  outputAxis?: number;
  from?: string | readonly string[];
  lengths?: readonly string[];
  constants?: { readonly [input: string]: Tensor };
  state?: { readonly [input: string]: string };
  weights?: { readonly [tensor: string]: Tensor };
  seed?: number;
  size?: number;
  loudness?: number;
  inputLevel?: number;
  outputLevel?: number;
}

/**
 * Loads a pipeline file, a bare `.onnx` or `.nam`, or an object that is written like a pipeline file.
 *
 * `R` is what its streams give. The default suits a float32 pipeline with one output that is a signal.
 */
export function load<R extends Result = Float32Array>(
  source: Contents | Promise<Contents> | { readonly nodes: readonly object[]; readonly [key: string]: unknown },
  options?: LoadOptions,
): Promise<Pipeline<R>>;

/** A bad pipeline, option, signal or saved state. Its message reads "place: cause; remedy". */
export class PulselineError extends Error {
  /** The path of a file that the load needed, and that `files` lacked. */
  missingFile?: string;
}

export interface Port {
  readonly name: string;
  /** The axes of one frame. */
  readonly shape: readonly number[];
  /** The values in a frame of a signal, or the channels that a detector watches. */
  readonly channels: number;
  /** A name for each channel, or none. */
  readonly labels: readonly string[];
  /** Frames a second, if known. */
  readonly rate: number | null;
  /** Its frames for each frame of the first input. 0 for a result that comes at the flush. */
  readonly ratio: number;
  /** The frames of the first input that an output waits for. Null if it waits for the end. */
  readonly lookahead: number | null;
  /** The latency that a listener hears when whole pulses come, in the output's own frames. */
  readonly delay: number | null;
  /** Whether it gives events rather than frames. */
  readonly events: boolean;
}

export interface Parameter {
  readonly name: string;
  /** The value that each stream starts from. */
  readonly value: number;
  readonly min: number | null;
  readonly max: number | null;
  readonly unit: string;
}

/** Something that happened at frame `start` of the first input, or in its frames from `start` up to `end`. */
export interface SignalEvent {
  start: number;
  end: number;
  value: number;
  channel: number;
  label: string | null;
}

export type ParameterValues = { readonly [name: string]: number };

/** It never changes. Its memory goes when nothing refers to it or to its streams. */
export interface Pipeline<R extends Result = Float32Array> {
  readonly name: string;
  readonly pulse: number;
  readonly dtype: "float32" | "float64";
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly parameters: readonly Parameter[];
  /** The multiply-adds for each frame of the first input. */
  readonly macsPerFrame: number;
  readonly streamBytes: number;
  readonly weightBytes: number;

  stream(parameters?: ParameterValues): Stream<R>;
  /** A whole signal's result. Warnings go to the console. */
  run(samples: Input, parameters?: ParameterValues): R;
  /** The pipeline as a node of this context, resampled if its rate is another. */
  node(context: BaseAudioContext, parameters?: ParameterValues): Promise<PipelineNode>;
}

/** One signal on its way through a pipeline. */
export interface Stream<R extends Result = Float32Array> {
  /** Takes any number of frames, and returns those that are ready. With `last`, it goes on to flush. */
  push(samples: Input, options?: { last?: boolean }): R;
  /** Ends the signal, and returns the rest. */
  flush(): R;
  /** Goes back to the start of a signal. Parameters keep their values. */
  reset(): void;
  /** Changes a parameter from the next push on, in a line over `ramp` frames of the first input. */
  set(name: string, value: number, ramp?: number): void;
  get(name: string): number;
  /** The segments that are going on at an output of events, with their ends so far. */
  active(output?: string): SignalEvent[];
  /** Saved state, which the command and the other libraries can also restore. */
  save(): Uint8Array;
  /** Carries on from saved state. After an error the stream is as it was. */
  restore(state: ArrayBuffer | ArrayBufferView): void;
  /** The frames that the first input has had. */
  readonly position: number;
  /** A sentence for each kind of trouble so far, such as NaNs in the input. */
  readonly warnings: string[];
  /** Frees its memory now, rather than when it is collected. */
  close(): void;
}

export interface PipelineNodeEventMap extends AudioWorkletNodeEventMap {
  /** An event at an output. Its times are in the context's frames, from the node's first. */
  event: CustomEvent<SignalEvent & { output: string }>;
  /** Frames of an output that is not sound, of which the first is number `start`. */
  frames: CustomEvent<{ output: string; start: number; frames: Float32Array }>;
  /** The page was too busy to collect these frames of an output, or the events in them. */
  lost: CustomEvent<{ output: string; start: number; end: number }>;
  /** The stream has stopped at a frame that has no result. The node is silent until it is reset. */
  fault: CustomEvent<PulselineError>;
}

/**
 * Its input has the channels of all the pipeline's inputs side by side, and its output those of the outputs that
 * are sound. Each promise settles when the audio thread has done what was asked.
 */
export interface PipelineNode extends AudioWorkletNode {
  /** How late its sound is: in the context's frames, and in seconds. */
  readonly delay: number;
  readonly latency: number;
  /** Changes a parameter, in a line over `ramp` of the context's frames. */
  set(name: string, value: number, ramp?: number): Promise<void>;
  get(name: string): number;
  reset(): Promise<void>;
  /** Dispatches the events and frames that wait. The node also does this by itself, about 30 times a second. */
  collect(): Promise<void>;
  /** Disconnects it and stops it for good. Until then it runs, whether or not anything is connected to its input. */
  close(): void;

  addEventListener<K extends keyof PipelineNodeEventMap>(
    type: K,
    listener: (this: PipelineNode, event: PipelineNodeEventMap[K]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ): void;
  addEventListener(
    type: string,
    listener: EventListenerOrEventListenerObject,
    options?: boolean | AddEventListenerOptions,
  ): void;
}
