// Pictures that scroll from right to left as the sound plays.

export const SECONDS_SHOWN = 6;

/** @typedef {(x: number, width: number) => void} Painter It fills the newest columns. */

/** @param {HTMLCanvasElement} canvas */
const penOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * @param {HTMLCanvasElement} canvas
 * @param {BaseAudioContext} context
 * @param {AbortSignal} until
 * @param {Painter} paint
 */
function scroll(canvas, context, until, paint) {
  const pen = penOf(canvas);
  pen.fillStyle = "#000";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  const columnsSoFar = () => Math.floor((context.currentTime / SECONDS_SHOWN) * canvas.width);
  let drawn = columnsSoFar();
  const draw = () => {
    if (until.aborted) return;
    const width = columnsSoFar() - drawn;
    if (width > 0) {
      drawn += width;
      pen.drawImage(canvas, -width, 0);
      paint(canvas.width - width, width);
    }
    requestAnimationFrame(draw);
  };
  draw();
}

/** From black through purple and orange to pale yellow, by a level of 0 to 255. */
const COLOURS = Array.from({ length: 256 }, (_, level) => {
  const share = level / 255;
  return `hsl(${260 + 160 * share} 85% ${80 * share}%)`;
});

/**
 * @param {HTMLCanvasElement} canvas
 * @param {AudioNode} source
 * @param {AbortSignal} until
 */
export function showSpectrogram(canvas, source, until) {
  const analyser = new AnalyserNode(source.context, {
    fftSize: 2 * canvas.height,
    smoothingTimeConstant: 0,
    minDecibels: -115,
    maxDecibels: -30,
  });
  source.connect(analyser);
  const [pen, levels] = [penOf(canvas), new Uint8Array(canvas.height)];
  scroll(canvas, source.context, until, (x, width) => {
    analyser.getByteFrequencyData(levels);
    levels.forEach((level, bin) => {
      pen.fillStyle = COLOURS[level];
      pen.fillRect(x, canvas.height - 1 - bin, width, 1);
    });
  });
}

/**
 * A detector's first value, from 0 at the bottom to 1 at the top.
 * @param {HTMLCanvasElement} canvas
 * @param {import("../types/audio.js").ModelNode} node
 * @param {string} name
 * @param {AbortSignal} until
 */
export function showCurve(canvas, node, name, until) {
  const pen = penOf(canvas);
  let latest = 0;
  node.addEventListener("values", ({ detail }) => {
    latest = detail.values[name][0];
  });
  scroll(canvas, node.context, until, (x, width) => {
    pen.fillStyle = "#000";
    pen.fillRect(x, 0, width, canvas.height);
    pen.fillStyle = "#4c9";
    pen.fillRect(x, canvas.height * (1 - latest), width, canvas.height);
    pen.fillStyle = "#888";
    pen.fillRect(x, canvas.height / 2, width, 1);
  });
}
