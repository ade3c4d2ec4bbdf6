// One instance of the WebAssembly module, and the way in and out of its memory.

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Instance {
  #floats = new Float32Array();
  #scratch = 0;
  #scratchSize = 0;

  /**
   * @param {WebAssembly.Module} module
   * @param {WebAssembly.Instance} instance
   */
  constructor(module, instance) {
    this.module = module;
    this.native = /** @type {NativeExports} */ (instance.exports);
    this.native._initialize();
  }

  /** All of the memory. It is made anew when that has grown, which leaves old views empty. */
  get floats() {
    if (this.#floats.length === 0) this.#floats = new Float32Array(this.native.memory.buffer);
    return this.#floats;
  }

  /**
   * @param {number} address
   * @param {number} count
   */
  words(address, count) {
    return new Uint32Array(this.native.memory.buffer, address, count);
  }

  /** @param {number} address Of UTF-8 that ends in a zero. */
  text(address) {
    const bytes = new Uint8Array(this.native.memory.buffer, address);
    return decoder.decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  /** @param {number} code What a function of the C interface has returned. */
  check(code) {
    if (code !== 0) throw new Error(this.text(this.native.raggedrnn_last_error()));
  }

  /** @param {(result: number) => number} call It gets the address at which to leave a handle. */
  create(call) {
    const result = this.scratch(1);
    this.check(call(result));
    return this.words(result, 1)[0];
  }

  /** @param {number} bytes */
  allocate(bytes) {
    const address = bytes < 2 ** 31 ? this.native.malloc(bytes) : 0;
    if (address === 0) throw new Error(`out of memory: there is no room for ${bytes} bytes`);
    return address;
  }

  /** @param {Uint8Array} bytes They are copied, with a zero after them. */
  keep(bytes) {
    const address = this.allocate(bytes.length + 1);
    const copy = new Uint8Array(this.native.memory.buffer, address, bytes.length + 1);
    copy.set(bytes);
    copy[bytes.length] = 0;
    return address;
  }

  /** @param {number} size The floats and words that one call needs. The next call reuses them. */
  scratch(size) {
    if (size > this.#scratchSize) {
      this.native.free(this.#scratch);
      this.#scratch = this.#scratchSize = 0;
      this.#scratch = this.allocate(4 * size);
      this.#scratchSize = size;
    }
    return this.#scratch;
  }

  /**
   * @param {number} address
   * @param {Float32Array} values
   */
  write(address, values) {
    this.floats.set(values, address / 4);
  }

  /**
   * @param {number} address
   * @param {Float32Array<ArrayBuffer>} out
   */
  read(address, out) {
    out.set(this.floats.subarray(address / 4, address / 4 + out.length));
    return out;
  }
}
