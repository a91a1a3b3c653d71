// Loads the text that skillgate prepared for a script in the place of the script's own: JavaScript made from
// TypeScript for Node, and the same script with probes for bun and deno.
"use strict";
const Module = require("module");
const { existsSync, readFileSync, realpathSync, statSync } = require("fs");
const { basename, dirname, resolve } = require("path");
const { fileURLToPath, pathToFileURL } = require("url");
const SKILL = "/skill/";

const pathOf = (format, file) => `${__dirname}/prepared/${format}/${file.slice(SKILL.length)}`;
const has = (format, file) => file.startsWith(SKILL) && existsSync(pathOf(format, file));
const isFile = (path) => existsSync(path) && statSync(path).isFile();
const formatOf = (file) => ["module", "commonjs"].find((format) => has(format, file));

function read(format, file) {
  // The trace must show that the script was used.
  readFileSync(file);
  return readFileSync(pathOf(format, file), "utf8");
}

const maps = new Map();

/** The line of the TypeScript that a place in the compiled text came from. bun compiles and maps by itself. */
function originalLine(file, line, column) {
  if (!maps.has(file)) {
    const format = !process.versions.bun && formatOf(file);
    const encoded = format && read(format, file).split("base64,").pop();
    maps.set(file, encoded && new Module.SourceMap(JSON.parse(Buffer.from(encoded, "base64"))));
  }
  return maps.get(file) ? (maps.get(file).findEntry?.(line - 1, column - 1)?.originalLine ?? line - 1) + 1 : line;
}

/** The file that TypeScript takes `path` to mean: it may lack its ending, or have that of the compiled file. */
function complete(path) {
  const endings = [".ts", ".tsx", ".js", ".mjs", "/index.ts", "/index.js"];
  const files = [path, path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"), ...endings.map((ending) => path + ending)];
  return path.startsWith(SKILL) ? files.find(isFile) : undefined;
}

function mainFile() {
  const named = process.argv[1] ?? "";
  return existsSync(named) ? realpathSync(named) : named;
}

/** Gives a module what bun would. Returns the names of CommonJS. */
function enter(meta) {
  const path = fileURLToPath(meta.url);
  const [dir, main] = [dirname(path), path === mainFile()];
  Object.assign(meta, { main, dir, path, dirname: dir, filename: path, file: basename(path), env: process.env });
  const [require, module] = [Module.createRequire(path), { exports: {} }];
  if (main) require.main = module;
  return { require, module, __dirname: dir, __filename: path };
}

function inNode() {
  globalThis.__enter = enter;
  process.setSourceMapsEnabled?.(true);
  const { _resolveFilename, runMain } = Module;
  Module._resolveFilename = function (name, parent, ...rest) {
    try {
      return _resolveFilename.call(this, name, parent, ...rest);
    } catch (error) {
      const found = /^[./]/.test(name) && complete(resolve(parent?.path ?? "", name));
      if (!found) throw error;
      return found;
    }
  };
  const { _compile } = Module.prototype;
  Module.prototype._compile = function (source, file, ...rest) {
    const format = formatOf(file);
    return format ? _compile.call(this, read(format, file), file, format) : _compile.call(this, source, file, ...rest);
  };
  Module.runMain = (...values) =>
    formatOf(mainFile()) === "module" ? import(pathToFileURL(mainFile())) : runMain(...values);
  if (require("worker_threads").isMainThread) Module.register?.(`file://${__dirname}/prepared.mjs`);
}

/** Neither runtime lets a missing package be answered, so its name is replaced where it is imported. */
function withStandIns(source, isInstalled) {
  if (!existsSync(`${__dirname}/stand_in_source.cjs`)) return source;
  const { isPackage, urlOfStandIn } = require("./stand_in_source.cjs");
  const replace = (whole, lead, _quote, name) =>
    isPackage(name) && !Module.isBuiltin(name) && !isInstalled(name) ? `${lead}"${urlOfStandIn(name, source)}"` : whole;
  return source.replace(/((?:[\w}]\s+from|\bimport)\s*\(?)(["'])([^"'\s]+)\2/g, replace);
}

function inBun() {
  function load({ path }) {
    const isInstalled = (name) => {
      try {
        return /^bun(:|$)/.test(name) || Bun.resolveSync(name, dirname(path));
      } catch {
        return false;
      }
    };
    // The other two cannot be watched.
    const source = read("probed", path).replace(/\b(Bun|import\.meta)\.env\b/g, "process.env");
    return { contents: withStandIns(source, isInstalled), loader: path.endsWith("x") ? "tsx" : "ts" };
  }
  // bun takes whatever a plugin loads for a module, so CommonJS is left alone.
  const isModule = (file) => !/\b(module\.)?exports\b/.test(readFileSync(pathOf("probed", file), "utf8"));
  const files = [...new Bun.Glob("**").scanSync(`${__dirname}/prepared/probed`)].map((name) => SKILL + name);
  const names = files.filter(isModule).map((file) => file.replace(/[^\w/]/g, "\\$&"));
  Bun.plugin({ setup: (build) => build.onLoad({ filter: new RegExp(`^(${names.join("|")})$`) }, load) });
}

function inDeno() {
  Module.registerHooks?.({
    load(url, context, next) {
      if (url.startsWith("data:text/javascript;base64,")) {
        return { format: "module", source: atob(url.split(",")[1]), shortCircuit: true };
      }
      const file = url.startsWith("file:") ? fileURLToPath(url) : "";
      if (!has("probed", file) || /\.c[jt]s$/.test(file)) return next(url, context);
      const source = read(formatOf(file) ?? "probed", file).replace(/^(#!.*)?/, "globalThis.__enter(import.meta);");
      return { format: "module", source: withStandIns(source, () => false), shortCircuit: true };
    },
  });
  globalThis.__enter = enter;
}

function install(note) {
  const reported = new Map();
  globalThis.__ran = (file, line) => {
    const lines = reported.get(file) ?? reported.set(file, []).get(file);
    lines[line] ??= note(`line ${line} ${file}`);
  };
  const hasTypeScript = ["module", "commonjs"].some((format) => existsSync(`${__dirname}/prepared/${format}`));
  if (process.versions.bun) inBun();
  else if (hasTypeScript && !process.versions.deno) inNode();
}

module.exports = { complete, formatOf, inDeno, install, originalLine, read };
