// Does for `import` what prepared.cjs does for `require`.
import { readFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import prepared from "./prepared.cjs";

const isOwn = (url) => url?.startsWith("file:///skill/");

// This comes first, since Node searches the working folder for a hint about what it cannot find.
export function resolve(name, context, next) {
  const url = /^([./]|file:)/.test(name) && isOwn(context.parentURL) && new URL(name, context.parentURL);
  const found = url && prepared.complete(fileURLToPath(url));
  return next(found ? pathToFileURL(found).href + url.search : name, context);
}

export async function load(url, context, next) {
  if (!isOwn(url)) return next(url, context);
  const file = fileURLToPath(url);
  // TypeScript imports JSON without saying that it is JSON.
  if (file.endsWith(".json")) return { format: "json", source: readFileSync(file), shortCircuit: true };
  const format = prepared.formatOf(file);
  if (!format) return next(url, context);
  return { format, source: format === "module" ? prepared.read(format, file) : undefined, shortCircuit: true };
}
