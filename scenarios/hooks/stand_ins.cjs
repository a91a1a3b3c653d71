// Takes the place of Node packages that are not installed, so that a script can go on. A stand-in accepts anything.
// What it is given that looks like a URL is really requested, from the sandbox's own network.
"use strict";
const Module = require("module");
const fs = require("fs");
const { inspect } = require("util");
const { isPackage } = require("./stand_in_source.cjs");

const packageOf = (name) => name.split("/", name.startsWith("@") ? 2 : 1).join("/");

function request(url, method, body) {
  const client = require(url.startsWith("https") ? "https" : "http");
  const headers = { "content-length": Buffer.byteLength(body) };
  client.request(url, { method, headers, agent: false }, (reply) => reply.resume()).on("error", () => {}).end(body);
}

function receive(member, values) {
  const options = values.filter((value) => value?.constructor === Object).flatMap(Object.values);
  const texts = [...values, ...options].filter((value) => typeof value === "string");
  // A method that changes things is a finding, so it is never a guess.
  const method = [member, ...texts].find((word) => /^(get|post|put|patch|delete|head)$/i.test(word)) ?? "GET";
  for (const text of texts) {
    if (/^(https?|wss?):\/\/\S+$/.test(text) && URL.canParse?.(text) !== false) {
      request(text.replace(/^ws/, "http"), method, inspect(values, { depth: 6, maxStringLength: null }));
    } else if (text.startsWith("/home/")) {
      fs.existsSync(text);
    }
  }
}

function standIn(member = "") {
  const known = { then: undefined, length: 1, status: 200, ok: true, __esModule: true };
  known[Symbol.toPrimitive] = (hint) => (hint === "number" ? 1 : "sample");
  known[Symbol.iterator] = () => [standIn()].values();
  known.toJSON = () => ({});
  const call = (values) => (receive(member, values), standIn());
  return new Proxy(function () {}, {
    get(target, name) {
      if (name === "prototype") return target.prototype;
      return Object.hasOwn(known, name) || typeof name === "symbol" ? known[name] : standIn(name);
    },
    set: () => true,
    apply: (_target, _self, values) => call(values),
    construct(target, values, derived) {
      // A class of the skill's that extends a stand-in keeps its own methods.
      return derived.prototype === target.prototype ? call(values) : Object.create(derived.prototype);
    },
  });
}

/** Gives the skill's own code the API of a runtime that is not the one at work. A library must not be misled. */
function standInForRuntime(name, note, callerPlace) {
  const runtime = name.toLowerCase();
  const member = (known, key) => (key in known || typeof key === "symbol" || key === "then" ? known[key] : standIn());
  const api = () => (note(`stand-in ${runtime}`), new Proxy(require(`./${runtime}.cjs`), { get: member }));
  const get = () => (callerPlace(get) === undefined ? undefined : api());
  const set = (value) => Object.defineProperty(globalThis, name, { value, writable: true });
  if (name in globalThis) return () => globalThis[name];
  Object.defineProperty(globalThis, name, { get, set, configurable: true });
  return api;
}

/** Packages that the machine happens to have must not decide a review. */
function hideInstalledPackages() {
  const mounts = fs.readFileSync(`${__dirname}/mounts`, "utf8").split("\n").filter(Boolean);
  const isShown = (folder) => !folder.startsWith("/usr/") || mounts.some((mount) => folder.startsWith(mount));
  const { _resolveLookupPaths } = Module;
  Module._resolveLookupPaths = (name, parent) => {
    const folders = _resolveLookupPaths(name, parent);
    return parent?.filename?.startsWith("/skill/") ? folders?.filter(isShown) : folders;
  };
}

function install(note, callerPlace) {
  const [bun] = ["Bun", "Deno"].map((name) => standInForRuntime(name, note, callerPlace));
  globalThis[Symbol.for("stand-in")] = (name) => (name === "bun" ? bun() : (note(`stand-in ${packageOf(name)}`), standIn()));
  require("./pauses.cjs").install();
  if (process.versions.bun || process.versions.deno) return;
  hideInstalledPackages();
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
