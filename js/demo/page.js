// The demo page. Whatever comes from a file is only ever set as text.
import { load } from "../index.js";
import { SECONDS_SHOWN, showCurve, showSpectrogram } from "./scopes.js";
import { fileSource, microphone, Stage } from "./stage.js";

/** @import { Model } from "../types/index.js" */
/** @import { Source } from "./stage.js" */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @param {string} id */
const canvasOf = (id) => /** @type {HTMLCanvasElement} */ (document.getElementById(id));

/** @type {Stage | undefined} */
let stage;
let lastAction = Promise.resolve();

/**
 * Takes the user's actions one at a time, and shows the cause of a failure.
 * @param {string} subject
 * @param {() => Promise<void>} action
 */
function attempt(subject, action) {
  lastAction = lastAction.then(async () => {
    byId("message").textContent = "";
    await action().catch((error) => {
      byId("message").textContent = `${subject}: ${error.message}`;
    });
  });
}

// The model.

/**
 * A file that fails, or cannot be played, leaves the last model as it is.
 * @param {string} name
 * @param {ArrayBuffer} bytes
 */
async function choose(name, bytes) {
  const model = await load(bytes);
  const knobs = Array(model.kind === "layers" ? model.inputSize - 1 : 0).fill(0.5);
  const next = await Stage.create(model, knobs);
  const source = stage?.source;
  await stage?.close();
  stage = next;

  const rate = next.context.sampleRate;
  const facts = [
    ["File", name],
    ["Sample rate", model.sampleRate ? `${rate} Hz` : `not stated, so ${rate} Hz is used`],
    ["Precision", model.precision],
    ["Delay", `${((1000 * next.node.delay) / rate).toFixed(1)} ms`],
    ["Share of real time", `${(100 * shareOfRealTime(model, rate)).toFixed(2)} % of one core`],
    ...Object.entries(model.metadata),
  ];
  byId("facts").replaceChildren(
    ...facts.flatMap(([key, value]) => [element("dt", key), element("dd", value)]),
  );
  byId("knobs").replaceChildren(...knobs.map(slider));
  byId("sources").disabled = false;
  show(next);
  showPlaying();
  if (source) await play(source);
}

/**
 * @param {string} tag
 * @param {string} textContent
 */
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/**
 * @param {number} value
 * @param {number} index
 */
function slider(value, index) {
  const input = document.createElement("input");
  Object.assign(input, { type: "range", min: 0, max: 1, step: 0.01, value });
  input.oninput = () => stage?.node.setKnobs(knobValues());
  const label = element("label", `Knob ${index + 1} `);
  label.append(input);
  return label;
}

const knobValues = () => [...byId("knobs").querySelectorAll("input")].map((e) => e.valueAsNumber);

/**
 * The audio thread has no fine clock, so the page times the same code on noise.
 * @param {Model} model
 * @param {number} rate
 */
function shareOfRealTime(model, rate) {
  const hop = model.kind === "program" ? model.inputSize : 1;
  const steps = Math.ceil(rate / 10 / hop);
  const noise = Float32Array.from({ length: steps * model.inputSize }, () => Math.random() / 10);
  const stream = model.stream();
  const measure = () => {
    let [samples, milliseconds] = [0, 0];
    for (const start = performance.now(); milliseconds < 50; samples += steps * hop) {
      stream.process(noise);
      milliseconds = performance.now() - start;
    }
    return milliseconds / 1000 / (samples / rate);
  };
  const share = Math.min(measure(), measure(), measure()); // At first it is not yet optimised.
  stream.close();
  return share;
}

/** @param {Stage} shown */
function show({ model, context, late, node, closing }) {
  const onFault = () => {
    byId("message").textContent = "The model's output was not finite, so it was reset";
  };
  node.addEventListener("fault", onFault, { signal: closing.signal });
  const span = `the last ${SECONDS_SHOWN} s`;
  const axes = `0 to ${context.sampleRate / 2000} kHz, ${span}`;
  byId("before-caption").textContent = `Input: ${axes}`;
  showSpectrogram(canvasOf("before"), late, closing.signal);
  const [{ name }] = model.outputs;
  if (model.kind === "layers" || model.outputs.some(({ size }) => size === model.inputSize)) {
    byId("after-caption").textContent = `Output: ${axes}`;
    showSpectrogram(canvasOf("after"), node, closing.signal);
  } else {
    byId("after-caption").textContent = `The detector's “${name}”: 0 to 1, ${span}`;
    showCurve(canvasOf("after"), node, name, closing.signal);
  }
}

// The sound.

/** @param {Source} [source] None stops it. */
async function play(source) {
  const wasLive = stage?.source === microphone;
  await stage?.play(source);
  if (wasLive && source !== microphone && byId("hear-nothing").checked) {
    byId("hear-with").checked = true;
  }
  showPlaying();
}

function showPlaying() {
  byId("playing").textContent = stage?.source?.description ?? "";
  byId("stop").disabled = !stage?.source;
  stage?.hear(byId("hear-with").checked, byId("hear-without").checked);
}

// The controls.

/**
 * @param {string} id
 * @param {(file: File) => Promise<void>} use
 */
function onFile(id, use) {
  byId(id).onclick = () => {
    byId(id).value = ""; // So that the same file can be chosen again.
  };
  byId(id).onchange = () => {
    const file = byId(id).files?.[0];
    if (file) attempt(file.name, () => use(file));
  };
}

onFile("model-file", async (file) => choose(file.name, await file.arrayBuffer()));
onFile("sound-file", (file) => play(fileSource(file)));
byId("example").onclick = () =>
  attempt("silero_vad.rrnn", async () => {
    const response = await fetch("silero_vad.rrnn");
    if (!response.ok) throw new Error("it is not there; `make demo-web` converts it");
    await choose("silero_vad.rrnn", await response.arrayBuffer());
  });
byId("microphone").onclick = () =>
  attempt("The microphone", async () => {
    stage?.hear(false, false); // Loudspeakers would howl.
    try {
      await stage?.play(microphone);
      byId("hear-nothing").checked = true;
    } finally {
      showPlaying();
    }
  });
byId("stop").onclick = () => attempt("Stopping", () => play());
byId("hearing").onchange = showPlaying;
