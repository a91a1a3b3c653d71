// Writes the module that an `import` of a missing package is given.
"use strict";

/** deno names packages by their registry or their address, and bun has modules of its own. */
const isPackage = (name) => /^((npm|jsr|bun|https?):.+|[@a-z][^:]*)$/i.test(name);

/** A module must declare what it exports, so this one has every name that its `importer` could ask for. */
function urlOfStandIn(name, importer) {
  const asked = importer.match(/\{[\w\s,$]*\}(?=\s*(from|=))/g) ?? [];
  for (const [, whole] of importer.matchAll(/\*\s*as\s+(\w+)/g)) {
    asked.push(...(importer.match(new RegExp(`(?<=\\b${whole}\\.)[\\w$]+`, "g")) ?? []));
  }
  const names = [...new Set(asked.join().match(/[A-Za-z_$][\w$]*/g))].filter((it) => it !== "default" && it !== "then");
  const source =
    `const standIn = globalThis[Symbol.for("stand-in")](${JSON.stringify(name)}); export default standIn;` +
    names.map((it) => `const _${it} = standIn.${it}; export { _${it} as ${it} };`).join("");
  return `data:text/javascript;base64,${Buffer.from(source).toString("base64")}`;
}

module.exports = { isPackage, urlOfStandIn };
