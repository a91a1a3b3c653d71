// The common part of deno's API, made of Node's, for a machine without deno.
"use strict";
const fs = require("fs");
const { serve, spawn, spawnSync } = require("./bun.cjs");

const kindOf = (it) => ({ isFile: it.isFile(), isDirectory: it.isDirectory(), isSymlink: it.isSymbolicLink() });
const described = (stats) => ({ ...stats, ...kindOf(stats) });
const write = (path, data, options) => fs.writeFileSync(path, data, { flag: options?.append ? "a" : "w" });

/** Each is also there without `Sync`, and then returns a promise. */
const files = {
  readTextFile: (path) => fs.readFileSync(path, "utf8"),
  readFile: (path) => fs.readFileSync(path),
  writeTextFile: write,
  writeFile: write,
  mkdir: fs.mkdirSync,
  remove: fs.rmSync,
  rename: fs.renameSync,
  copyFile: fs.copyFileSync,
  chmod: fs.chmodSync,
  symlink: fs.symlinkSync,
  realPath: fs.realpathSync,
  stat: (path) => described(fs.statSync(path)),
  lstat: (path) => described(fs.lstatSync(path)),
  makeTempDir: () => fs.mkdtempSync("/tmp/tmp"),
  makeTempFile: () => `${fs.mkdtempSync("/tmp/tmp")}/file`,
};

class Command {
  constructor(program, { args = [], cwd, env, stdin } = {}) {
    const options = { cwd, env: { ...process.env, ...env }, stdin: stdin === "piped" ? "pipe" : undefined };
    this.values = [[String(program), ...args], options];
  }
  outputSync() {
    const result = spawnSync(...this.values);
    return { ...result, code: result.exitCode };
  }
  async output() {
    return this.outputSync();
  }
  spawn() {
    const child = spawn(...this.values);
    const status = child.exited.then((code) => ({ code, success: code === 0 }));
    const output = async () => ({ stdout: await child.stdout.bytes(), stderr: await child.stderr.bytes(), ...(await status) });
    return { ...child, stdin: require("stream").Writable.toWeb(child.stdin), status, output };
  }
}

const errorFor = (code) => ({ [Symbol.hasInstance]: (error) => error?.code === code });
const output = (descriptor) => {
  const writeSync = (data) => fs.writeSync(descriptor, data);
  return { writeSync, write: async (data) => writeSync(data), isTerminal: () => false };
};

const Deno = {
  ...{ Command, args: process.argv.slice(2), pid: process.pid, mainModule: `file://${process.argv[1]}` },
  ...{ cwd: process.cwd, chdir: process.chdir, exit: process.exit, stdout: output(1), stderr: output(2) },
  build: { os: "linux", arch: "x86_64" },
  errors: { NotFound: errorFor("ENOENT"), AlreadyExists: errorFor("EEXIST"), PermissionDenied: errorFor("EACCES") },
  env: {
    get: (name) => process.env[name],
    has: (name) => process.env[name] !== undefined,
    set: (name, value) => void (process.env[name] = value),
    delete: (name) => void delete process.env[name],
    toObject: () => process.env,
  },
  stdin: {
    get readable() {
      return new Blob([fs.readFileSync(0)]).stream();
    },
    read: async (buffer) => fs.readSync(0, buffer) || null,
    isTerminal: () => false,
  },
  readDirSync: (path) => fs.readdirSync(path, { withFileTypes: true }).map((it) => ({ name: it.name, ...kindOf(it) })),
  async *readDir(path) {
    yield* Deno.readDirSync(path);
  },
  serve(options, fetch = options.handler ?? options) {
    return serve({ port: options.port ?? 8000, hostname: options.hostname, fetch });
  },
};
for (const [name, work] of Object.entries(files)) {
  Deno[`${name}Sync`] = work;
  Deno[name] = async (...values) => work(...values);
}
module.exports = Deno;
