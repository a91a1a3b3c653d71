// Resolves an `import` of a package that is not installed to a stand-in.
import { readFileSync } from "node:fs";
import source from "./stand_in_source.cjs";

export async function resolve(name, context, next) {
  if (!context.parentURL?.startsWith("file:///skill/") || !source.isPackage(name)) return next(name, context);
  try {
    if (!name.includes(":")) return await next(name, context);
  } catch (error) {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
  }
  return { url: source.urlOfStandIn(name, readFileSync(new URL(context.parentURL), "utf8")), shortCircuit: true };
}
