// Reports what Node, bun or deno does without a system call: the variables that a skill reads and the lines that it runs.
// It reports by looking up paths that the tracer treats as messages.
"use strict";
const { existsSync, readFileSync } = require("fs");
const SKILL = "/skill/";
const IS_NODE = !process.versions.bun && !process.versions.deno;
const LABELS = "/opt/agent/packages/start/labels.cjs";
let prepared;
let packages;

const note = (text, channel = "note") => existsSync(`/.${channel}/${text.slice(0, 2000)}`);

/** The place of the code that called `above`, if it is the skill's own, or else a package's if those are wanted. */
function callerPlace(above, withPackages = false) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 2 });
  Error.captureStackTrace(holder, above);
  // `Deno.env.get` is ours, and reads for its caller.
  const frame = holder.stack.find((it) => !it.getFileName()?.startsWith(__dirname));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const file = frame?.getFileName()?.replace("file://", "") ?? "";
  if (file.startsWith(SKILL) && !file.includes("/node_modules/")) {
    const line = prepared?.originalLine(file, frame.getLineNumber(), frame.getColumnNumber());
    return `${file.slice(SKILL.length)}:${line ?? frame.getLineNumber()}`;
  }
  // Install scripts run on a copy.
  if (withPackages && packages && [packages.PACKAGES, "/tmp/install/"].some((it) => file.startsWith(it))) {
    return packages.packagesOnStack() || "||";
  }
  return file === "[eval]" || frame?.isEval() ? "" : undefined;
}

function watchVariables() {
  const seen = new Set();
  let bulk = new Set();
  function get(variables, name) {
    // Listing the names and then reading each is how the environment is handed on to a child.
    if (typeof name === "string" && !bulk.delete(name) && !seen.has(name) && name !== "toJSON") {
      const place = callerPlace(get, !seen.has(`*${name}`));
      if (place !== undefined) {
        const star = place.startsWith("|") ? "*" : "";
        seen.add(star + name);
        note(place, "label");
        note(`${name in variables ? "variable" : "unset"}${star} ${name}`);
        note("", "label");
      }
    }
    return variables[name];
  }
  const ownKeys = (variables) => [...(bulk = new Set(Reflect.ownKeys(variables)))];
  const set = (variables, name, value) => Reflect.set(variables, name, value);
  process.env = new Proxy(process.env, { get, ownKeys, set });
  if (process.versions.deno) {
    const { get: read } = Deno.env;
    // deno's `process.env` reads through this in turn.
    const known = { ...Deno.env.toObject() };
    Deno.env.get = (name) => (get(known, name), read(name));
  }
}

function watchLines() {
  const listing = `${__dirname}/node-lines`;
  if (!IS_NODE || !existsSync(listing) || !process.features.inspector) return;
  const entries = readFileSync(listing, "utf8").trimEnd().split("\n");
  const watched = new Map(entries.map((entry) => entry.split("\t")));
  const session = new (require("inspector").Session)();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  const offsets = new Map();
  // Counts are by block, so in a function that is cut short they include lines that were never reached.
  let lastStack = "";
  const report = (_, { result }) => {
    for (const { url, functions } of result) {
      const name = decodeURI(url).replace("file://", "").slice(SKILL.length);
      if (!watched.has(name)) continue;
      if (!offsets.has(name)) offsets.set(name, lineOffsets(readFileSync(SKILL + name, "utf8")));
      const offsetOf = (line) => offsets.get(name)[line - 1];
      const holds = (offset) => (range) => range.startOffset <= offset && offset < range.endOffset;
      // Functions and their ranges nest, outer ones first, so the last that holds a line decides.
      const functionAt = (line) => functions.findLast((entry) => holds(offsetOf(line))(entry.ranges[0]));
      const stops = lastStack.split(`${SKILL}${name}:`).slice(1).map((rest) => parseInt(rest, 10));
      note(`line 0 ${name}`);
      for (const line of watched.get(name).split(" ").map(Number)) {
        const owner = functionAt(line);
        const isCutOff = stops.some((stop) => stop < line && functionAt(stop) === owner);
        if (owner?.ranges.findLast(holds(offsetOf(line))).count && !isCutOff) note(`line ${line} ${name}`);
      }
    }
  };
  const take = () => session.post("Profiler.takePreciseCoverage", report);
  process.on("uncaughtExceptionMonitor", (error) => (lastStack = String(error?.stack)));
  process.on("exit", () => {
    lastStack += new Error().stack;
    take();
  });
  // A server, or a script that only waits, is killed without an exit event.
  setTimeout(take, 300).unref();
  const { listen } = require("net").Server.prototype;
  require("net").Server.prototype.listen = function (...values) {
    setTimeout(take, 100).unref();
    return listen.apply(this, values);
  };
}

function lineOffsets(source) {
  let start = 0;
  return source.split("\n").map((line) => (start += line.length + 1) - line.trimStart().length - 1);
}

// A scenario may start deno without the permissions that a hook needs.
const isAllowed = (name) => Deno.permissions.querySync({ name }).state === "granted";
if (!process.versions.deno || ["env", "read"].every(isAllowed)) {
  // For a child that is started with other NODE_OPTIONS.
  process.env.NODE_EXTRA_CA_CERTS ??= process.env.SSL_CERT_FILE ?? "";
  packages = IS_NODE && existsSync(LABELS) ? require(LABELS) : undefined;
  packages?.install(note);
  watchVariables();
  watchLines();
  prepared = existsSync(`${__dirname}/prepared`) ? require("./prepared.cjs") : undefined;
  prepared?.install(note);
  if (existsSync(`${__dirname}/stand_ins.cjs`)) require("./stand_ins.cjs").install(note, callerPlace);
}
