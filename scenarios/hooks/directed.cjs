// Runs the marked parts of a rewritten script: `directed.cjs SCRIPT call|force top|functions SCOPE:ARMS...`.
"use strict";
const { existsSync } = require("fs");
const { pathToFileURL } = require("url");
const { Exit, functions, madeUp, pilot, state, untaken } = require("./directed_pilot.cjs");

const MAX_PASSES = 24;
const MAX_TIMERS = 20;
const MAX_RELEASES = 12;
// A backstop for a pass that waits on something that stays open. It goes by the processor's time, so that a busy
// machine does not trip it.
const TICK_MS = 300;
const IDLE_MICROSECONDS = 5000;
const { setTimeout: later, setInterval: every, clearInterval: cancel } = globalThis;
const leave = process.exit.bind(process);
const [script, way, part, ...counts] = process.argv.slice(2);
const arms = new Map(counts.map((entry) => entry.split(":").map(Number)));
let timers = 0;
let loads = 0;

/** An empty reply then has whatever the script looks for in it. */
function lenient(value) {
  if (value?.constructor !== Object) return value;
  const isProbe = (name) => typeof name === "symbol" || name === "then" || name === "toJSON";
  return new Proxy(value, { get: (target, name) => (name in target || isProbe(name) ? target[name] : madeUp()) });
}

/** Nothing may end or stall this process. */
function keepControl() {
  const ignore = () => {};
  process.on("uncaughtException", ignore).on("unhandledRejection", ignore).setMaxListeners(0);
  process.exit = process.abort = () => {
    throw new Exit();
  };
  process.kill = () => true;
  process.argv = [process.argv[0], script, "sample", "sample", "sample"];
  globalThis.setTimeout = (work, delay, ...values) =>
    // A timer that is long, and no sleep, is a deadline. It must not cut short the work that it guards.
    work.name === "" && /native code/.test(work) && ++timers <= MAX_TIMERS
      ? later(work, 0, ...values)
      : later(work, delay, ...values).unref();
  globalThis.setInterval = (...values) => every(...values).unref();
  const { Server } = require("net");
  const { listen } = Server.prototype;
  Server.prototype.listen = function (...values) {
    return listen.apply(this, values).unref();
  };
  const { parse } = JSON;
  JSON.parse = (text, ...rest) => (text === "{}" ? lenient({}) : parse(text, ...rest));
}

/** Waits until all that was started is done, or can never be. */
function idle() {
  return new Promise((resolve) => {
    let used = process.cpuUsage();
    const timer = every(() => {
      const { user, system } = process.cpuUsage(used);
      used = process.cpuUsage();
      if (user + system < IDLE_MICROSECONDS) done();
    }, TICK_MS).unref();
    function done() {
      cancel(timer);
      process.off("beforeExit", done);
      setImmediate(resolve);
    }
    process.once("beforeExit", done);
  });
}

async function attempt(scope, forces, work) {
  Object.assign(state, { scope, forces, answers: 0, turns: new Map(), waiting: new Set() });
  timers = 0;
  // A crash under direction says nothing about the skill.
  (async () => work())().catch(() => {});
  await idle();
  for (let turn = 0; turn < MAX_RELEASES && state.waiting.size; turn++) {
    for (const release of state.waiting) release(madeUp());
    await idle();
  }
}

async function force(scope, work) {
  const left = () => untaken(scope, [0, arms.get(scope) ?? 0]);
  for (let pass = 0, stalls = 0; pass < MAX_PASSES && stalls < 2; pass++) {
    const before = left();
    await attempt(scope, true, work);
    if (left() === 0) return;
    stalls += left() === before;
  }
}

function load() {
  delete require.cache[script];
  return import(pathToFileURL(script) + (loads++ ? `?pass=${loads}` : ""));
}

async function call({ value, owner }, argument) {
  const result = await value.apply(owner?.() ?? madeUp(), Array.from({ length: value.length }, argument));
  if (/Generator/.test(Object.prototype.toString.call(result))) await result.next();
}

async function main() {
  state.file = script.slice("/skill/".length);
  globalThis.__pilot = pilot;
  keepControl();
  await (way === "force" && part === "top" ? force(0, load) : attempt(0, false, load));
  // This also goes through the functions that driving another brings to light.
  for (const [scope, found] of functions) {
    if (way === "force") {
      await force(scope, () => call(found, madeUp));
    } else {
      // Node's own functions insist on real text.
      for (const argument of found.value.length ? [madeUp, () => "sample"] : [madeUp]) {
        await attempt(scope, false, () => call(found, argument));
      }
    }
  }
  const isLeft = ([scope, count]) => (scope || part === "top") && untaken(scope, [0, count]);
  if (![...arms].some(isLeft)) existsSync("/.note/every arm taken");
}

main().finally(() => leave(0));
