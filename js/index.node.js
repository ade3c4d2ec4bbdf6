// The entry point for Node, whose fetch reads no files.
import { readFile } from "node:fs/promises";
import { loaderOf } from "./model.js";

export const load = loaderOf(readFile);
