// Arrays are dense Float32Arrays, and are copied. A step takes one row and gives one. A program's
// step is a frame, and its arrays lie end to end in those rows.
//
// A failure throws an Error that names the cause, and changes nothing.

/** A Float32Array that is not shared, in any version of TypeScript. */
export type Floats = ReturnType<Float32Array["slice"]>;

export type Precision = "f32" | "int16" | "bf16" | "int8";

/** Reads the contents of an .rrnn file. The precision is by default the file's. */
export function load(
  bytes: ArrayBuffer | ArrayBufferView,
  options?: { precision?: Precision },
): Promise<Model>;

/** One of a model's arrays. Its offset in the row, and its size, are counted in floats. */
export interface Part {
  readonly name: string;
  readonly shape: readonly number[];
  readonly offset: number;
  readonly size: number;
}

/** It has a memory of its own, which is collected with it and its streams. */
export interface Model {
  /** An amp is a stack of layers, whose step is a sample and then its knobs. */
  readonly kind: "program" | "layers";
  readonly inputSize: number;
  readonly outputSize: number;
  readonly stateSize: number;
  readonly inputs: readonly Part[];
  readonly outputs: readonly Part[];
  readonly states: readonly Part[];
  readonly precision: Precision;
  /** In Hz, if the file states one. */
  readonly sampleRate: number | undefined;
  /** By how many samples the output lags the input. */
  readonly delay: number;
  readonly metadata: Readonly<Record<string, string>>;

  /** The states of independent slots, by default one. A backward layer cannot stream. */
  stream(batch?: number): Stream;

  /**
   * Whole sequences, whose rows lie end to end in x. By default it is one. Their lengths are counted
   * in steps, and the states are [sequences][stateSize].
   */
  run(
    x: Float32Array,
    options?: { lengths?: readonly number[]; state?: Float32Array },
  ): { y: Floats; state: Floats };
}

export interface Stream {
  /**
   * Advances all slots, or those listed, by any number of steps. x is [slots][steps][inputSize],
   * and the result is [slots][steps][outputSize]. It is written to `out` if given, which may be x.
   */
  process(x: Float32Array, options?: { out?: Floats; slots?: readonly number[] }): Floats;

  /** One slot's state, by default the first. */
  getState(slot?: number): Floats;
  setState(state: Float32Array, slot?: number): void;

  /** Returns one slot, or all, to the model's initial state. */
  reset(slot?: number): void;

  /** Frees its memory now, and not when it is collected. Later calls throw. */
  close(): void;
}
