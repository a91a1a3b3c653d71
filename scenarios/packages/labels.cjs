// Tells the tracer which packages are on the stack when a file, a host or a program is used.
"use strict";
const PACKAGES = "/opt/agent/packages/";
const USES = {
  fs: /^(open|readFile|writeFile|appendFile|readdir|copyFile|rename|unlink|rm|mkdir|symlink|chmod|create\w+Stream)(Sync)?$/,
  "fs/promises": /^(open|readFile|writeFile|appendFile|readdir|copyFile|rename|unlink|rm|mkdir|symlink|chmod)$/,
  child_process: /^(spawn|fork|spawnSync|execSync|execFileSync)$/,
  dns: /^(lookup|resolve\w*)$/,
};

/** The files of packages on the stack, the outermost first, as the start of a label. Empty if there are none. */
function packagesOnStack() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 40 });
  const { stack } = new Error();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const files = stack.map((frame) => frame.getFileName()?.replace("file://", "") ?? "");
  const own = files.filter((file) => file.startsWith(PACKAGES) && !file.startsWith(__dirname));
  const folders = own.map((file) => /.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file.slice(PACKAGES.length))?.[0]);
  const found = [...new Set(folders.filter(Boolean))].slice(0, 6).reverse();
  return found.length ? `|${found.join("|")}|` : "";
}

function install(note) {
  let last = "";
  const labelled = (owner, name) => {
    const real = owner[name];
    const apply = (target, self, values) => {
      // Node reads each module through these, and a stack for each would slow its start.
      if (!(typeof values[0] === "string" && values[0].startsWith(PACKAGES))) {
        const label = packagesOnStack();
        if (label || last) note((last = label), "label");
      }
      return Reflect.apply(target, self, values);
    };
    if (typeof real === "function") owner[name] = new Proxy(real, { apply });
  };
  for (const [module, names] of Object.entries(USES)) {
    const owner = require(module);
    for (const name of Object.keys(owner).filter((it) => names.test(it))) labelled(owner, name);
  }
  labelled(require("child_process").ChildProcess.prototype, "spawn");
  labelled(require("net").Socket.prototype, "connect");
  labelled(globalThis, "fetch");
  require("module").syncBuiltinESMExports();
}

module.exports = { install, packagesOnStack, PACKAGES };
