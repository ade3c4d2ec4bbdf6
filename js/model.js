// Models, as types/index.d.ts describes them.
import { checkFloats, checkOptions, describe, list, whole } from "./checks.js";
import { Instance } from "./instance.js";
import { Stream, stepsIn } from "./stream.js";

/** @import * as Api from "./types/index.js" */

/**
 * @param {(url: URL) => Promise<BufferSource>} read It is called until it has once succeeded.
 * @returns {typeof Api.load}
 */
export function loaderOf(read) {
  /** @type {Promise<WebAssembly.Module> | undefined} */
  let compiling;

  return async function load(source, options = {}) {
    const bytes = copyOf(source);
    checkOptions(options, ["precision"]);
    const { precision } = options;
    const url = new URL("./raggedrnn.wasm", import.meta.url);
    compiling ??= read(url)
      .then((code) => WebAssembly.compile(code))
      .catch((cause) => {
        compiling = undefined;
        throw new Error(`${url} cannot be loaded: ${cause.message}`, { cause });
      });
    const module = await compiling;
    return new Model(new Instance(module, await WebAssembly.instantiate(module)), bytes, precision);
  };
}

/** @param {ArrayBuffer | ArrayBufferView} source The caller may change it while we wait. */
function copyOf(source) {
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice();
  }
  if (source?.[Symbol.toStringTag] === "ArrayBuffer") return new Uint8Array(source).slice();
  throw new TypeError(`bytes: expected the contents of an .rrnn file, got ${describe(source)}`);
}

/** @implements {Api.Model} */
export class Model {
  #instance;
  #handle;

  /**
   * @param {Instance} instance
   * @param {Uint8Array} bytes
   * @param {string} [precision]
   */
  constructor(instance, bytes, precision) {
    const { native } = instance;
    const file = instance.keep(bytes);
    const name = precision === undefined ? 0 : instance.keep(new TextEncoder().encode(precision));
    const options = instance.keep(new Uint8Array(Uint32Array.of(name, 0).buffer));
    const handle = instance.create((result) =>
      native.raggedrnn_model_load_with_options(file, bytes.length, options, result),
    );
    native.free(file);

    this.#instance = instance;
    this.#handle = handle;
    /** @type {Api.Model["kind"]} */
    this.kind = native.model_is_program(handle) ? "program" : "layers";
    this.inputSize = native.raggedrnn_model_input_size(handle);
    this.outputSize = native.raggedrnn_model_output_size(handle);
    this.stateSize = native.raggedrnn_model_state_size(handle);
    this.inputs = this.#parts(0);
    this.outputs = this.#parts(1);
    this.states = this.#parts(2);
    this.precision = /** @type {Api.Precision} */ (instance.text(native.model_precision(handle)));
    this.sampleRate = native.raggedrnn_model_sample_rate(handle) || undefined;
    this.delay = native.raggedrnn_model_delay(handle);
    this.metadata = this.#metadata();
    Object.freeze(this); // The sizes of our copies depend on these.
  }

  /**
   * For audio.js.
   * @param {Api.Model} model
   */
  static insidesOf(model) {
    if (!(model instanceof Model)) {
      throw new TypeError(`model: expected what load resolves to, got ${describe(model)}`);
    }
    return { instance: model.#instance, handle: model.#handle };
  }

  stream(batch = 1) {
    return new Stream(this, this.#instance, this.#handle, whole("batch", batch));
  }

  /** @type {Api.Model["run"]} */
  run(x, options = {}) {
    checkFloats("x", x);
    checkOptions(options, ["lengths", "state"]);
    const lengths = list("lengths", options.lengths ?? [stepsIn(x, 1, this.inputSize)]);
    const rows = lengths.reduce((sum, length) => sum + whole("lengths", length), 0);
    if (x.length !== rows * this.inputSize) {
      throw new RangeError(
        `lengths: they add up to ${rows} steps of ${this.inputSize} values, and x has ${x.length} values`,
      );
    }
    const [ySize, stateSize] = [rows * this.outputSize, lengths.length * this.stateSize];
    if (options.state !== undefined) checkFloats("state", options.state, stateSize);

    const instance = this.#instance;
    const atX = instance.scratch(x.length + ySize + stateSize + lengths.length);
    const atY = atX + 4 * x.length;
    const atState = atY + 4 * ySize;
    const atLengths = atState + 4 * stateSize;
    instance.write(atX, x);
    instance.words(atLengths, lengths.length).set(lengths);
    if (options.state) instance.write(atState, options.state);
    const initial = options.state ? atState : 0;
    const run = instance.native.raggedrnn_model_run;
    instance.check(run(this.#handle, atX, atLengths, lengths.length, atY, initial, atState, 1));
    return {
      y: instance.read(atY, new Float32Array(ySize)),
      state: instance.read(atState, new Float32Array(stateSize)),
    };
  }

  /** @param {number} row RAGGEDRNN_INPUTS, RAGGEDRNN_OUTPUTS or RAGGEDRNN_STATES. */
  #parts(row) {
    const instance = this.#instance;
    const found = untilNull((i) => instance.native.raggedrnn_model_part(this.#handle, row, i));
    const parts = found.map((address) => {
      const [name, rank, lengths, offset, size] = instance.words(address, 5);
      const shape = Object.freeze([...instance.words(lengths, rank)]);
      return Object.freeze({ name: instance.text(name), shape, offset, size });
    });
    return Object.freeze(parts);
  }

  #metadata() {
    const instance = this.#instance;
    const keys = untilNull((i) => instance.native.raggedrnn_model_metadata_key(this.#handle, i));
    const entries = keys.map((key) => [
      instance.text(key),
      instance.text(instance.native.raggedrnn_model_metadata(this.#handle, key)),
    ]);
    return Object.freeze(Object.fromEntries(entries));
  }
}

/** @param {(index: number) => number} addressAt */
function untilNull(addressAt) {
  const addresses = [];
  for (let next = addressAt(0); next !== 0; next = addressAt(addresses.length)) {
    addresses.push(next);
  }
  return addresses;
}
