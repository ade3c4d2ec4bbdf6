// Streams, as types/index.d.ts describes them.
import { checkFloats, checkOptions, list, whole } from "./checks.js";

/** @import { Instance } from "./instance.js" */
/** @import * as Api from "./types/index.js" */

const PROCESS_OPTIONS = ["out", "slots"];

/** @type {FinalizationRegistry<{ native: NativeExports, handle: number }>} */
const unclosed = new FinalizationRegistry(({ native, handle }) =>
  native.raggedrnn_stream_free(handle),
);

/**
 * @param {Float32Array} x [slots][steps][width]
 * @param {number} slots
 * @param {number} width
 */
export function stepsIn(x, slots, width) {
  const steps = x.length === 0 ? 0 : x.length / (slots * width);
  if (!Number.isInteger(steps)) {
    const each = slots === 1 ? "" : ` for each of ${slots} slots`;
    throw new RangeError(`x: expected whole steps of ${width} values${each}, got ${x.length}`);
  }
  return steps;
}

/** @implements {Api.Stream} */
export class Stream {
  #model;
  #instance;
  #slots;
  #handle;

  /**
   * @param {Api.Model} model
   * @param {Instance} instance
   * @param {number} modelHandle
   * @param {number} slots
   */
  constructor(model, instance, modelHandle, slots) {
    const { native } = instance;
    this.#model = model;
    this.#instance = instance;
    this.#slots = slots;
    this.#handle = instance.create((to) => native.raggedrnn_stream_create(modelHandle, slots, to));
    unclosed.register(this, { native, handle: this.#handle }, this);
  }

  /** @type {Api.Stream["process"]} */
  process(x, options = {}) {
    const [instance, handle] = [this.#instance, this.#open()];
    checkFloats("x", x);
    checkOptions(options, PROCESS_OPTIONS);
    const chosen = options.slots === undefined ? undefined : list("slots", options.slots);
    for (const slot of chosen ?? []) whole("slots", slot);
    const count = chosen?.length ?? this.#slots;
    const steps = stepsIn(x, count, this.#model.inputSize);
    const size = count * steps * this.#model.outputSize;
    if (options.out !== undefined) checkFloats("out", options.out, size);

    const atX = instance.scratch(x.length + size + count);
    const atY = atX + 4 * x.length;
    const atSlots = atY + 4 * size;
    const out = options.out ?? new Float32Array(size);
    const { native } = instance;
    instance.write(atX, x);
    if (chosen) {
      instance.words(atSlots, count).set(chosen);
      instance.check(
        native.raggedrnn_stream_process_slots(handle, atSlots, count, atX, atY, steps),
      );
    } else {
      instance.check(native.raggedrnn_stream_process(handle, atX, atY, steps));
    }
    return instance.read(atY, out);
  }

  getState(slot = 0) {
    const [instance, handle] = [this.#instance, this.#open()];
    const address = instance.scratch(this.#model.stateSize);
    instance.check(
      instance.native.raggedrnn_stream_get_state(handle, whole("slot", slot), address),
    );
    return instance.read(address, new Float32Array(this.#model.stateSize));
  }

  /** @type {Api.Stream["setState"]} */
  setState(state, slot = 0) {
    const [instance, handle] = [this.#instance, this.#open()];
    checkFloats("state", state, this.#model.stateSize);
    const address = instance.scratch(state.length);
    instance.write(address, state);
    instance.check(
      instance.native.raggedrnn_stream_set_state(handle, whole("slot", slot), address),
    );
  }

  /** @type {Api.Stream["reset"]} */
  reset(slot) {
    const [{ native }, handle] = [this.#instance, this.#open()];
    this.#instance.check(
      slot === undefined
        ? native.raggedrnn_stream_reset(handle)
        : native.raggedrnn_stream_reset_slot(handle, whole("slot", slot)),
    );
  }

  close() {
    unclosed.unregister(this);
    this.#instance.native.raggedrnn_stream_free(this.#handle);
    this.#handle = 0;
  }

  #open() {
    if (this.#handle === 0) throw new Error("the stream is closed");
    return this.#handle;
  }
}
