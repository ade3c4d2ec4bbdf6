// The entry point for browsers.
import { loaderOf } from "./model.js";

export const load = loaderOf(async () => {
  const response = await fetch(new URL("./raggedrnn.wasm", import.meta.url));
  if (!response.ok) throw new Error(`${response.url} cannot be fetched: status ${response.status}`);
  return response.arrayBuffer();
});
