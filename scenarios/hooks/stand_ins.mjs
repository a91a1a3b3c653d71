// Resolves an `import` of a package that is not installed to a stand-in which has the names that are asked for.
import { readFileSync } from "node:fs";

export async function resolve(name, context, next) {
  try {
    return await next(name, context);
  } catch (error) {
    const isOwn = context.parentURL?.startsWith("file:///skill/");
    if (error.code !== "ERR_MODULE_NOT_FOUND" || !isOwn || !/^[@a-z][^:]*$/i.test(name)) throw error;
    const lists = readFileSync(new URL(context.parentURL), "utf8").match(/\{[\w\s,$]*\}(?=\s*(from|=))/g) ?? [];
    const names = new Set(lists.join().match(/[A-Za-z_$][\w$]*/g));
    names.delete("default");
    const source =
      `const standIn = globalThis[Symbol.for("stand-in")](${JSON.stringify(name)});` +
      `export { standIn as default${[...names].map((exported) => `, standIn as ${exported}`).join("")} };`;
    return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
  }
}
