// Runs the test files that are named, or all of them, in one process, so that they share one askd and one browser.
import { readdirSync } from "node:fs";
import "./support/index.js";

const named = process.argv.slice(2).map((name) => `${name}.test.js`);
const every = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.js"));
const files = named.length > 0 ? named : every;
await Promise.all(files.map((name) => import(`./${name}`)));
