// The entry point for browsers.
import { loaderOf } from "./model.js";

export const load = loaderOf(async (url) => {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.arrayBuffer();
});
