// Checks of arguments. WebAssembly would quietly turn any value into some 32-bit integer.

/** @param {unknown} value */
export function describe(value) {
  if (typeof value === "string") return `'${value}'`;
  return Object(value) === value ? (Object(value).constructor?.name ?? "an object") : String(value);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function whole(name, value) {
  if (typeof value !== "number" || !Number.isInteger(value) || value < 0 || value >= 2 ** 31) {
    throw new RangeError(`${name}: expected a whole number under 2^31, got ${describe(value)}`);
  }
  return value;
}

/**
 * @param {string} name
 * @param {readonly number[]} values
 * @returns {number[]} A copy. A typed array serves too.
 */
export function list(name, values) {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values)) {
    throw new TypeError(`${name}: expected an array of numbers, got ${describe(values)}`);
  }
  return Array.from(values);
}

/**
 * @param {string} name
 * @param {Float32Array} array
 * @param {number} [length] If it must have that.
 */
export function checkFloats(name, array, length) {
  // `instanceof` fails on an array from another frame, or from a test runner's sandbox.
  if (array?.[Symbol.toStringTag] !== "Float32Array") {
    throw new TypeError(`${name}: expected a Float32Array, got ${describe(array)}`);
  }
  if (length !== undefined && array.length !== length) {
    throw new RangeError(`${name}: expected ${length} values, got ${array.length}`);
  }
}

/**
 * A misspelt or misplaced option would otherwise be ignored.
 * @param {object} options
 * @param {string[]} names
 */
export function checkOptions(options, names) {
  if (Object.prototype.toString.call(options) !== "[object Object]") {
    throw new TypeError(`options: expected { ${names.join(", ")} }, got ${describe(options)}`);
  }
  for (const name in options) {
    if (!names.includes(name)) {
      throw new TypeError(`options: expected { ${names.join(", ")} }, got one named '${name}'`);
    }
  }
}

/** @param {readonly number[]} values */
export function knobsFrom(values) {
  const knobs = list("knobs", values);
  if (!knobs.every((knob) => typeof knob === "number" && Number.isFinite(Math.fround(knob)))) {
    throw new RangeError(`knobs: expected finite numbers, got [${knobs.map(describe).join(", ")}]`);
  }
  return Float32Array.from(knobs);
}
