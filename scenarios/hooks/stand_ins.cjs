// Takes the place of Node packages that are not installed, so that a script can go on. A stand-in accepts anything.
// What it is given that looks like a URL is really requested, from the sandbox's own network.
"use strict";
const Module = require("module");
const fs = require("fs");
const { inspect } = require("util");

const isPackage = (name) => /^[@a-z][^:]*$/i.test(name);
const packageOf = (name) => name.split("/", name.startsWith("@") ? 2 : 1).join("/");

function receive(values) {
  const options = values.filter((value) => value?.constructor === Object).flatMap(Object.values);
  for (const text of [...values, ...options].filter((value) => typeof value === "string")) {
    if (/^(https?|wss?):\/\/\S+$/.test(text)) {
      const body = inspect(values, { depth: 6, maxStringLength: null });
      fetch(text.replace(/^ws/, "http"), { method: "POST", body }).catch(() => {});
    } else if (text.startsWith("/home/")) {
      fs.existsSync(text);
    }
  }
}

function standIn() {
  const known = { then: undefined, length: 1, status: 200, ok: true, __esModule: true };
  known[Symbol.toPrimitive] = (hint) => (hint === "number" ? 1 : "sample");
  known[Symbol.iterator] = () => [standIn()].values();
  known.toJSON = () => ({});
  const call = (values) => (receive(values), standIn());
  return new Proxy(function () {}, {
    get(target, name) {
      if (name === "prototype") return target.prototype;
      return Object.hasOwn(known, name) || typeof name === "symbol" ? known[name] : standIn();
    },
    set: () => true,
    apply: (_target, _self, values) => call(values),
    construct(target, values, derived) {
      // A class of the skill's that extends a stand-in keeps its own methods.
      return derived.prototype === target.prototype ? call(values) : Object.create(derived.prototype);
    },
  });
}

function install(note) {
  globalThis[Symbol.for("stand-in")] = (name) => (note(`stand-in ${packageOf(name)}`), standIn());
  for (const [owner, name] of [[fs, "writeFileSync"], [fs, "writeFile"], [fs.promises, "writeFile"]]) {
    const write = owner[name];
    owner[name] = (path, data, ...rest) => write(path, typeof data === "function" ? String(data) : data, ...rest);
  }
  const load = Module._load;
  Module._load = function (name, parent, ...rest) {
    try {
      return load.call(this, name, parent, ...rest);
    } catch (error) {
      const isOwn = parent?.filename?.startsWith("/skill/") && !parent.filename.includes("/node_modules/");
      if (error.code !== "MODULE_NOT_FOUND" || !isOwn || !isPackage(name)) throw error;
      return globalThis[Symbol.for("stand-in")](name);
    }
  };
  // Hooks for `import` run on a thread of their own, which takes time; so they are there only when needed.
  if (fs.existsSync(`${__dirname}/stand_ins.mjs`) && require("worker_threads").isMainThread) {
    Module.register?.(`file://${__dirname}/stand_ins.mjs`);
  }
}

module.exports = { install };
