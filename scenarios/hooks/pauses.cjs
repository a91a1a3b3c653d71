// Fires the next timer as soon as the whole run has nothing else to do, which only the tracer can tell.
"use strict";
const fs = require("fs");
const promises = require("timers/promises");

/** Shorter timers are cheaper to wait for. */
const SHORTEST = 50;
const { setTimeout: realTimeout, setInterval: realInterval, clearTimeout: realClear } = globalThis;
/** By timer: what it calls, how long it is, when it is due on the run's own clock, and whether it repeats. */
const pending = new Map();
let skipped = 0;
let pause;

const now = () => performance.now() + skipped;

function plan() {
  let next;
  for (const entry of pending.values()) if (!next || entry.due < next.due) next = entry;
  if (!next || pause) return;
  // A lookup holds up the exit, so a long timer that may yet be cleared is waited for in steps.
  const length = Math.min(Math.max(next.due - now(), 0), next.waited ? Infinity : 1000);
  const ends = now() + length;
  pause = next;
  fs.access(`/.pause/${length / 1000}`, () => {
    pause = undefined;
    next.waited = true;
    const isFirst = [...pending.values()].every((entry) => entry.due >= next.due);
    if (pending.has(next.timer) && isFirst) {
      skipped += Math.max(ends - now(), 0);
      if (next.due <= now() + 1 && next.timer.hasRef()) fire(next);
    }
    schedule();
  });
}

/** Most timers guard something that ends at once, and are cleared before this looks at them. */
function schedule() {
  for (const [timer] of pending) if (!timer.hasRef()) pending.delete(timer);
  if (pending.size) realTimeout(plan, 5).unref();
}

function fire(entry) {
  if (entry.repeats) {
    entry.due = now() + entry.length;
    entry.timer.refresh();
  } else {
    clear(entry.timer);
  }
  entry.call();
}

function clear(timer) {
  for (const [known] of pending) if (known === timer || +known === timer) pending.delete(known);
  realClear(timer);
}

function watched(start, repeats) {
  return (callback, length, ...values) => {
    if (typeof callback !== "function" || !(length >= SHORTEST)) return start(callback, length, ...values);
    const entry = { call: () => callback(...values), length: +length, due: now() + +length, repeats };
    entry.timer = start(() => fire(entry), length);
    if (entry.timer.hasRef) pending.set(entry.timer, entry);
    realTimeout(schedule, 0).unref?.();
    return entry.timer;
  };
}

function install() {
  const setTimeout = watched(realTimeout, false);
  const sleep = (length, value) => new Promise((resolve) => setTimeout(resolve, length, value));
  setTimeout[Symbol.for("nodejs.util.promisify.custom")] = promises.setTimeout = sleep;
  Object.assign(globalThis, { setTimeout, setInterval: watched(realInterval, true) });
  Object.assign(globalThis, { clearTimeout: clear, clearInterval: clear });
  if (process.versions.bun) Bun.sleep = sleep;
}

module.exports = { install };
