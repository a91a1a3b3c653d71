// What a rewritten script asks at each statement, branch, loop and error. Only the scope being driven is interfered with.
// A scope is the top level (0) or a function. An arm is one way through a branch: a range of numbers, its own and
// those of the arms within it. The range is empty if the arm is not aimed at.
"use strict";
const { existsSync } = require("fs");

const MAX_TURNS = 2;
// A loop that waits for a made-up value to end would never do so.
const MAX_ANSWERS = 5000;
const MARK = /__pilot\.scope\((\d+)\)/;

class Exit extends Error {}

// `waiting` has a function for each `await` under way, which ends it.
const state = { file: "", scope: -1, forces: false, answers: 0, turns: new Map(), waiting: new Set(), subject: null };
const visits = new Map();
const functions = new Map();
const seenLines = new Set();
let lastLine = 0;

/** A value that has every property, can be called, and is "sample" as text. */
function madeUp() {
  const known = { then: undefined, length: 1, status: 200, ok: true, toJSON: () => "sample" };
  known[Symbol.toPrimitive] = (hint) => (hint === "number" ? 1 : "sample");
  known[Symbol.iterator] = known[Symbol.asyncIterator] = () => [madeUp(), madeUp()].values();
  return new Proxy(function () {}, {
    get(target, name) {
      if (++state.answers > MAX_ANSWERS) throw new RangeError("too many questions");
      if (name === "prototype") return target.prototype;
      return Object.hasOwn(known, name) || typeof name === "symbol" ? known[name] : madeUp();
    },
    set: () => true,
    has: () => true,
    apply: madeUp,
    construct: madeUp,
  });
}

const visitsOf = (scope, arm) => visits.get(`${scope} ${arm}`) ?? 0;
const isForcing = (scope) => state.forces && state.scope === scope;

function untaken(scope, [first, end]) {
  let count = 0;
  for (let arm = first; arm < end; arm++) count += visitsOf(scope, arm) === 0;
  return count;
}

/** Under force, the least visited of the arms that still hold something new. */
function choose(scope, arms, natural) {
  const cost = (number) => visitsOf(scope, arms[number][0]) * 2 + (number !== natural);
  const wanted = [...arms.keys()].filter((number) => isForcing(scope) && untaken(scope, arms[number]));
  const chosen = wanted.sort((left, right) => cost(left) - cost(right))[0] ?? natural;
  const [first, end] = arms[chosen] ?? [];
  if (first < end) visits.set(`${scope} ${first}`, visitsOf(scope, first) + 1);
  return chosen;
}

function reach(line) {
  if (line !== lastLine) existsSync(`/.label/${state.file}:${(lastLine = line)}`);
  if (!seenLines.has(line)) existsSync(`/.note/line ${line} ${state.file}`);
  seenLines.add(line);
}

/** The top level always goes on, since its definitions are needed. */
function tolerate(scope, error) {
  if (state.scope !== scope || (error instanceof Exit && scope !== 0 && !state.forces)) throw error;
  return madeUp();
}

function keep(value, owner) {
  const scope = typeof value === "function" && MARK.exec(Function.prototype.toString.call(value))?.[1];
  if (scope) functions.set(Number(scope), { value, owner });
}

const pilot = {
  isForcing,
  /** Does nothing, but tells in a function's text which scope it is. */
  scope() {},
  run(scope, line, work) {
    reach(line);
    try {
      return work();
    } catch (error) {
      return tolerate(scope, error);
    }
  },
  async wait(scope, line, work) {
    reach(line);
    let release;
    const released = new Promise((resolve) => (release = resolve));
    if (state.scope === scope) state.waiting.add(release);
    try {
      return await (state.scope === scope ? Promise.race([work(), released]) : work());
    } catch (error) {
      return tolerate(scope, error);
    } finally {
      state.waiting.delete(release);
    }
  },
  present: (value) => value ?? madeUp(),
  list: (value) => (value?.[Symbol.iterator] ? value : madeUp()),
  branch(scope, arms, value) {
    const natural = value ? 0 : 1;
    const chosen = choose(scope, arms, natural);
    return chosen === natural ? value : chosen ? undefined : madeUp();
  },
  repeats(scope, arm, value) {
    if (state.scope !== scope) return value;
    state.turns.set(arm[0], (state.turns.get(arm[0]) ?? 0) + 1);
    return state.turns.get(arm[0]) <= MAX_TURNS && choose(scope, [arm], value ? 0 : undefined) === 0;
  },
  items(scope, arm, source) {
    if (state.scope !== scope) return source;
    const [first, second] = pilot.list(source);
    const items = [first, second].filter((item) => item !== undefined);
    if (choose(scope, [arm], items.length ? 0 : undefined) !== 0) return [];
    return items.length ? items : [madeUp()];
  },
  keys(scope, arm, source) {
    const isEmpty = Object.keys(source ?? {}).length === 0;
    return choose(scope, [arm], isEmpty ? undefined : 0) === 0 && isEmpty ? { sample: madeUp() } : source;
  },
  subject(scope, arms, value) {
    const chosen = choose(scope, arms);
    return (state.subject = chosen === undefined ? value : Symbol.for(`case ${chosen}`));
  },
  label: (number, value) => (state.subject === Symbol.for(`case ${number}`) ? state.subject : value),
  fail(scope, arms) {
    if (choose(scope, arms, 0)) throw new Error("sample");
  },
  /** Takes note of a function, or of the methods of a class or an object. */
  found(value) {
    const isClass = typeof value === "function" && /^class\b/.test(Function.prototype.toString.call(value));
    if (typeof value === "function" && !isClass) return keep(value), value;
    for (const holder of isClass ? [value, value.prototype] : [value]) {
      for (const [name, { value: member, get, set }] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
        const owner = holder === value ? () => value : () => instanceOf(value);
        if (name !== "constructor") for (const method of [member, get, set]) keep(method, owner);
      }
    }
    if (isClass) functions.set(value, { value: () => instanceOf(value) });
    return value;
  },
};

function instanceOf(kind) {
  let instance = Object.create(kind.prototype);
  try {
    instance = new kind(...Array.from({ length: kind.length }, madeUp));
  } catch {
    // What the constructor did not set is made up.
  }
  return new Proxy(instance, { get: (target, name) => target[name] ?? madeUp() });
}

module.exports = { Exit, functions, madeUp, pilot, state, untaken };
