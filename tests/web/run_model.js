// node run_model.js MODEL.rrnn X Y [PRECISION]: runs raw floats through a model, and describes it.
import { readFileSync, writeFileSync } from "node:fs";
import { load } from "../../js/index.node.js";

const [path, from, to, precision] = process.argv.slice(2);
const model = await load(readFileSync(path), { precision });
writeFileSync(to, model.run(new Float32Array(Uint8Array.from(readFileSync(from)).buffer)).y);
console.log(JSON.stringify(model));
