// The audio thread's side of the node. It imports nothing, so that a bundler can copy it as it is.

const PAGE_BYTES = 65536;

/**
 * The instance of the node that was closed last, for the next. A thread that makes no garbage never
 * collects any, and closed nodes would use up the memories that the browser allows.
 * @type {NativeExports | undefined}
 */
let spare;

/** @param {ProcessorOptions} options */
function channelsOf({ module, memory, players, blockSamples, reportedSize }) {
  const native = spare ?? /** @type {NativeExports} */ (new WebAssembly.Instance(module).exports);
  spare = undefined;
  native.memory.grow(Math.max(memory.byteLength - native.memory.buffer.byteLength, 0) / PAGE_BYTES);
  const { buffer } = native.memory; // It never grows again, so these views last.
  new Uint8Array(buffer).set(new Uint8Array(memory));

  return players.map((player, channel) => ({
    native,
    player,
    block: new Float32Array(buffer, native.player_block(player), blockSamples),
    knobs: new Float32Array(buffer, native.player_knobs(player)),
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
}

class ModelProcessor extends AudioWorkletProcessor {
  /** @type {ReturnType<typeof channelsOf>} None once it is closed. */
  #channels = [];

  /** @param {{ processorOptions: ProcessorOptions }} options */
  constructor({ processorOptions }) {
    super();
    try {
      this.#channels = channelsOf(processorOptions);
      this.port.onmessage = ({ data }) => this.#obey(data);
      this.port.postMessage({ failure: null });
    } catch (error) {
      this.port.postMessage({ failure: String(error) });
    }
  }

  /**
   * It makes no object, not even an iterator, and so gives the garbage collector no work.
   * @param {Float32Array[][]} inputs
   * @param {Float32Array[][]} outputs
   */
  process(inputs, outputs) {
    for (let i = 0; i < this.#channels.length; ++i) {
      const channel = this.#channels[i];
      const { native, player, block, report } = channel;
      // An input to which nothing is playing has no channels.
      if (i < inputs[0].length) block.set(inputs[0][i]);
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
    return this.#channels.length > 0;
  }

  /** @param {Command} command */
  #obey(command) {
    if (command === "close") {
      spare = this.#channels[0].native;
      this.#channels = [];
    } else if (command === "reset") {
      for (const { native, player } of this.#channels) native.player_reset(player);
    } else {
      for (const { knobs } of this.#channels) knobs.set(command.knobs);
    }
    this.port.postMessage({ failure: null });
    if (command === "close") this.port.close();
  }
}

registerProcessor("raggedrnn", ModelProcessor);
