import type { Floats, Model } from "./index.js";

export interface NodeOptions {
  /** Each has a state of its own, and the input is mixed to this many. By default 1. */
  channels?: number;
  /** A value for each input of an amp besides the sound. */
  knobs?: readonly number[];
}

/** Plays a program that takes samples, or an amp. The context must have the model's rate. */
export function createNode(
  context: BaseAudioContext,
  model: Model,
  options?: NodeOptions,
): Promise<ModelNode>;

/** A frame's outputs that are no sound. */
export interface Values {
  channel: number;
  /** The context's time when the frame's first sample came in, less the model's delay. */
  time: number;
  values: Record<string, Floats>;
}

/** The first of a run of frames that are not finite. Each becomes zeros, and resets its channel. */
export interface Fault {
  channel: number;
  time: number;
}

export interface ModelNodeEventMap extends AudioWorkletNodeEventMap {
  values: CustomEvent<Values>;
  fault: CustomEvent<Fault>;
}

/** A model that gives no sound, such as a voice detector, passes its input on unchanged. */
export interface ModelNode extends AudioWorkletNode {
  /** By how many samples the output lags the input: the model's delay, and the wait for a frame. */
  readonly delay: number;

  // These two resolve once they have taken effect, between two blocks. Offline, await them.
  setKnobs(knobs: readonly number[]): Promise<void>;
  reset(): Promise<void>;
  /** Ends its work for good. The context's next node takes over its memory. */
  close(): void;

  addEventListener<K extends keyof ModelNodeEventMap>(
    type: K,
    listener: (event: ModelNodeEventMap[K]) => void,
    options?: boolean | AddEventListenerOptions,
  ): void;
  addEventListener(...rest: Parameters<EventTarget["addEventListener"]>): void;
  removeEventListener<K extends keyof ModelNodeEventMap>(
    type: K,
    listener: (event: ModelNodeEventMap[K]) => void,
    options?: boolean | EventListenerOptions,
  ): void;
  removeEventListener(...rest: Parameters<EventTarget["removeEventListener"]>): void;
}
