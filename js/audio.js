// Makes the AudioWorklet node that types/audio.d.ts describes.
//
// The model is loaded, checked and planned on the page. The audio thread gets a copy of the memory
// that results, so it never stalls on planning, and every error reaches the caller.
import { checkOptions, describe, knobsFrom, whole } from "./checks.js";
import { Model } from "./model.js";
import { startNode } from "./model_node.js";

/** @import * as Api from "./types/audio.js" */

const MOST_CHANNELS = 32; // What every browser supports.

/** @type {typeof Api.createNode} */
export async function createNode(context, model, options = {}) {
  checkOptions(options, ["channels", "knobs"]);
  const { instance, handle } = Model.insidesOf(model);
  const channels = whole("channels", options.channels ?? 1);
  if (channels < 1 || channels > MOST_CHANNELS) {
    throw new RangeError(`channels: expected 1 to ${MOST_CHANNELS}, got ${channels}`);
  }
  const knobs = knobsFrom(options.knobs ?? []);
  checkContext(context, model.sampleRate);
  warnOfSpectra(model);
  await context.audioWorklet.addModule(new URL("./processor.js", import.meta.url));

  const { native } = instance;
  const blockSamples = context.renderQuantumSize ?? 128;
  /** @type {number[]} */
  const players = [];
  try {
    while (players.length < channels) {
      const player = instance.create((to) =>
        native.player_create(handle, blockSamples, knobs.length, to),
      );
      players.push(player);
      instance.write(native.player_knobs(player), knobs);
    }
    const [hop, sound] = [native.player_hop(players[0]), native.player_sound(players[0])];
    const reported = model.outputs.filter((part) => part.offset !== sound && part.size > 0);
    const delay = sound < 0 ? 0 : model.delay + native.player_lag(players[0]);
    const reportedSize = reported.length ? Math.ceil(blockSamples / hop) * model.outputSize : 0;
    const { module } = instance;
    const setup = { module, memory: native.memory.buffer, players, blockSamples, reportedSize };
    const { delay: modelDelay, outputSize } = model;
    const wiring = { hop, delay, modelDelay, outputSize, reported, knobCount: knobs.length };
    return startNode(context, setup, wiring);
  } finally {
    for (const player of players) native.player_free(player);
  }
}

/**
 * @param {BaseAudioContext} context
 * @param {number | undefined} rate
 */
function checkContext(context, rate) {
  if (!(context instanceof BaseAudioContext)) {
    throw new TypeError(`context: expected an AudioContext, got ${describe(context)}`);
  }
  if (!context.audioWorklet) {
    throw new Error("context: it has no AudioWorklet; serve the page from HTTPS or localhost");
  }
  if (rate === undefined) {
    console.warn(
      `raggedrnn: the model states no sample rate, and is played at ${context.sampleRate} Hz. ` +
        "Convert it with --sample-rate, so that this is checked",
    );
  } else if (rate !== context.sampleRate) {
    throw new RangeError(
      `context: its sample rate is ${context.sampleRate} Hz, and the model is for ${rate} Hz; ` +
        `make it with new AudioContext({ sampleRate: ${rate} })`,
    );
  }
}

/**
 * A model of a spectrum's magnitudes takes and gives one row too, as one of samples does.
 * @param {import("./types/index.js").Model} model
 */
function warnOfSpectra({ kind, inputSize, states }) {
  const hasBins = inputSize > 32 && Number.isInteger(Math.log2(inputSize - 1));
  if (kind === "program" && hasBins && !states.some(({ name }) => name === "framing")) {
    console.warn(
      `raggedrnn: the program takes ${inputSize} values, as many as a spectrum has, and is played ` +
        "as if they were samples",
    );
  }
}
