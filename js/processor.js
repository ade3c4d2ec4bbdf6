// The audio thread's side of the node. It imports nothing, so that a bundler can copy it as it is.

const PAGE_BYTES = 65536;

class ModelProcessor extends AudioWorkletProcessor {
  #native;
  #channels;
  #isOpen = true;

  /** @param {{ processorOptions: ProcessorOptions }} options */
  constructor({ processorOptions: { module, memory, players, blockSamples, reportedSize } }) {
    super();
    const native = /** @type {NativeExports} */ (new WebAssembly.Instance(module).exports);
    native.memory.grow((memory.byteLength - native.memory.buffer.byteLength) / PAGE_BYTES);
    const { buffer } = native.memory; // It never grows again, so these views last.
    new Uint8Array(buffer).set(new Uint8Array(memory));

    this.#native = native;
    this.#channels = players.map((player, channel) => ({
      player,
      block: new Float32Array(buffer, native.player_block(player), blockSamples),
      outputs: new Float32Array(buffer, native.player_outputs(player), reportedSize),
      /** @type {BlockReport} Posting a view of the module's memory would copy all of that. */
      report: {
        channel,
        blockStart: 0,
        frames: 0,
        waiting: 0,
        beganToFail: 0,
        outputs: new Float32Array(reportedSize),
      },
    }));
    this.port.onmessage = ({ data }) => this.#obey(data);
  }

  /**
   * It makes no object, not even an iterator, and so gives the garbage collector no work.
   * @param {Float32Array[][]} inputs
   * @param {Float32Array[][]} outputs
   */
  process(inputs, outputs) {
    const native = this.#native;
    for (let i = 0; i < this.#channels.length; ++i) {
      const channel = this.#channels[i];
      const { player, block, report } = channel;
      // An input to which nothing is playing has no channels.
      if (inputs[0].length > 0) block.set(inputs[0][i]);
      else block.fill(0);
      native.player_play(player);
      outputs[0][i].set(block);

      report.frames = native.player_frames(player);
      report.beganToFail = native.player_began_to_fail(player);
      if (report.beganToFail || (report.frames > 0 && report.outputs.length > 0)) {
        report.blockStart = currentFrame;
        report.waiting = native.player_waiting(player);
        report.outputs.set(channel.outputs);
        this.port.postMessage(report);
      }
    }
    return this.#isOpen;
  }

  /** @param {Command} command */
  #obey(command) {
    const native = this.#native;
    if (command === "close") {
      this.#isOpen = false;
      this.port.close();
    } else if (command === "reset") {
      for (const { player } of this.#channels) native.player_reset(player);
    } else {
      for (const { player } of this.#channels) {
        new Float32Array(native.memory.buffer, native.player_knobs(player)).set(command.knobs);
      }
    }
  }
}

registerProcessor("raggedrnn", ModelProcessor);
