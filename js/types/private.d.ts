// For checking our own code: the module's exports, and what TypeScript's libraries lack.

/** Each function takes and gives numbers: addresses, sizes and codes. */
type NativeExports = { memory: WebAssembly.Memory } & Record<
  string,
  (...numbers: number[]) => number
>;

/** From audio.js to processor.js. The memory holds the loaded model, and a player for each channel. */
interface ProcessorOptions {
  module: WebAssembly.Module;
  memory: ArrayBuffer;
  players: number[];
  blockSamples: number;
  /** The floats of a block's outputs, or 0 if they are all sound. */
  reportedSize: number;
}

type Command = { knobs: Float32Array } | "reset" | "close";
type Answer = { failure: string | null };

/** From processor.js to model_node.js, about one block of one channel. */
interface BlockReport {
  channel: number;
  blockStart: number;
  frames: number;
  waiting: number;
  beganToFail: number;
  outputs: Float32Array;
}

interface BaseAudioContext {
  readonly renderQuantumSize?: number;
}

declare const currentFrame: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: new (options: never) => object): void;

declare module "node:fs/promises" {
  export function readFile(path: URL): Promise<Uint8Array<ArrayBuffer>>;
}
