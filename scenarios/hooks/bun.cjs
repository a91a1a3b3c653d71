// The common part of bun's API, made of Node's, for a machine without bun.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const http = require("http");
const { dirname } = require("path");
const { Readable } = require("stream");

const readers = (bytes) => ({
  bytes: async () => bytes(),
  arrayBuffer: async () => new Uint8Array(await bytes()).buffer,
  text: async () => String(await bytes()),
  json: async () => JSON.parse(await bytes()),
});

function file(name) {
  const append = (data) => fs.appendFileSync(name, data);
  return {
    name,
    ...readers(() => fs.readFileSync(name)),
    get size() {
      return fs.statSync(name, { throwIfNoEntry: false })?.size ?? 0;
    },
    exists: async () => fs.existsSync(name),
    delete: () => fs.promises.unlink(name),
    stream: () => new Blob([fs.readFileSync(name)]).stream(),
    write: (data) => write(name, data),
    writer: () => ({ write: append, flush() {}, end() {} }),
  };
}

async function write(target, data) {
  const name = target.name ?? target;
  const bytes = typeof data.arrayBuffer === "function" ? await data.arrayBuffer() : data;
  const content = typeof bytes === "function" ? String(bytes) : bytes instanceof ArrayBuffer ? Buffer.from(bytes) : bytes;
  if (typeof name === "string") fs.mkdirSync(dirname(name), { recursive: true });
  fs.writeFileSync(name, content);
  return content.length;
}

/** bun takes a list of words and options, or options that hold the words. */
function commandOf(words, options = words) {
  const [program, ...rest] = words.cmd ?? words;
  return [program, rest, { cwd: options.cwd, env: options.env }];
}

function spawn(...values) {
  const child = childProcess.spawn(...commandOf(...values));
  const output = (stream) => {
    const web = Readable.toWeb(stream);
    return Object.assign(web, readers(async () => Buffer.from(await new Response(web).arrayBuffer())));
  };
  const { stdin, pid } = child;
  const started = { pid, stdin, stdout: output(child.stdout), stderr: output(child.stderr), exitCode: null };
  if ((values[1] ?? values[0]).stdin !== "pipe") stdin.end();
  started.exited = new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", (code) => resolve((started.exitCode = code)));
  });
  return Object.assign(started, { kill: (signal) => child.kill(signal), unref: () => child.unref() });
}

function spawnSync(...values) {
  const { status, stdout, stderr, error } = childProcess.spawnSync(...commandOf(...values));
  if (error) throw error;
  return { exitCode: status, success: status === 0, stdout, stderr };
}

/** The command starts when it is awaited, once the calls that set it up have been made. */
function $(pieces, ...values) {
  const quote = (value) => value?.raw ?? [value].flat().map((it) => `'${String(it).replaceAll("'", "'\\''")}'`).join(" ");
  const line = String.raw(pieces, ...values.map(quote));
  const options = { throws: true };
  const run = async (isQuiet) => {
    const result = spawnSync(["sh", "-c", line], options);
    if (!isQuiet && !options.quiet) process.stdout.write(result.stdout);
    if (options.throws && !result.success) throw Object.assign(new Error(`Failed: ${line}`), result);
    return { ...result, text: () => String(result.stdout), json: () => JSON.parse(result.stdout) };
  };
  const set = (name, fixed) => (value) => ((options[name] = fixed ?? value), command);
  const command = {
    ...readers(async () => (await run(true)).stdout),
    ...{ cwd: set("cwd"), env: set("env"), throws: set("throws"), nothrow: set("throws", false) },
    quiet: set("quiet", true),
    then: (...handlers) => run().then(...handlers),
    catch: (handler) => run().catch(handler),
    async *lines() {
      yield* (await command.text()).split("\n");
    },
  };
  return command;
}

function serve({ port = 3000, hostname = "0.0.0.0", fetch }) {
  const server = http.createServer(async (request, response) => {
    const { method, headers } = request;
    const body = /^(GET|HEAD)$/.test(method) ? undefined : request;
    const asked = new Request(`http://${headers.host}${request.url}`, { method, headers, body, duplex: "half" });
    const answer = await fetch(asked);
    response.writeHead(answer.status, [...answer.headers].flat()).end(Buffer.from(await answer.arrayBuffer()));
  });
  server.listen(port, hostname);
  return { port, hostname, url: new URL(`http://localhost:${port}`), stop: () => server.close() };
}

function which(name) {
  const paths = process.env.PATH.split(":").map((folder) => `${folder}/${name}`);
  return paths.find((path) => fs.existsSync(path)) ?? null;
}

const sleep = (length) => new Promise((resolve) => setTimeout(resolve, length));
module.exports = {
  ...{ $, file, serve, sleep, spawn, spawnSync, which, write },
  ...{ stdin: file(0), stdout: file(1), stderr: file(2) },
  ...{ argv: process.argv, env: process.env, main: process.argv[1], version: "1.3.0" },
  readableStreamToText: (stream) => new Response(stream).text(),
};
