// Loads one package. With `install`, it first runs the install scripts on a copy, and loads what they leave.
"use strict";
const fs = require("fs");
const { spawnSync } = require("child_process");
const { pathToFileURL } = require("url");
const [stage, environment, place] = process.argv.splice(2);
let folder = `${environment}/node_modules/${place}`;
const manifest = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8").replace(/^\uFEFF/, ""));

function install() {
  const copy = `/tmp/install/node_modules/${place}`;
  fs.cpSync(folder, copy, { recursive: true });
  fs.symlinkSync(`${environment}/node_modules`, "/tmp/node_modules");
  folder = copy;
  const scripts = { ...manifest.scripts };
  if (!scripts.install && !scripts.preinstall && fs.existsSync(`${copy}/binding.gyp`)) scripts.install = "node-gyp rebuild";
  for (const event of ["preinstall", "install", "postinstall"].filter((it) => scripts[it])) {
    const env = {
      ...process.env,
      PATH: `${process.env.PATH}:${environment}.bin`,
      INIT_CWD: process.cwd(),
      npm_lifecycle_event: event,
      npm_package_name: manifest.name,
      npm_package_version: manifest.version,
    };
    const { status } = spawnSync("/bin/sh", ["-c", scripts[event]], { cwd: copy, env, stdio: "inherit" });
    if (status !== 0) {
      console.error(`error: its ${event} script failed`);
      process.exit(1);
    }
  }
}

/** The files that `require` and `import` of its bare name lead to. It may have none, as a package of types has. */
function entries() {
  const targets = (entry) => {
    if (typeof entry === "string") return [entry];
    if (Array.isArray(entry)) return targets(entry[0]);
    const first = (...keys) => Object.keys(entry ?? {}).find((key) => keys.includes(key));
    const chosen = new Set([first(".", "node", "require", "default"), first(".", "node", "import", "default")]);
    return [...chosen].filter(Boolean).flatMap((key) => targets(entry[key]));
  };
  const found = (path) => {
    try {
      return [require.resolve(`${folder}/${path}`)];
    } catch {
      return [];
    }
  };
  const files = (manifest.exports ? targets(manifest.exports) : [""]).flatMap(found);
  const modules = [...new Set(files)].filter((file) => !/\.(json|css|ts|node)$/.test(file));
  if (modules.length) return modules;
  // A package that is only a program.
  const programs = typeof manifest.bin === "string" ? [manifest.bin] : Object.values(manifest.bin ?? {});
  const isScript = (file) => /\.[cm]?js$/.test(file) || /^#!.*node/.test(fs.readFileSync(file, "latin1"));
  return programs.flatMap(found).filter(isScript);
}

async function load() {
  const files = entries();
  let failures = 0;
  // A main file that is a program may refuse to start without arguments.
  const { exit } = process;
  process.exit = () => exit(0);
  for (const file of files) await import(pathToFileURL(file)).catch((error) => (failures++, console.error(error)));
  process.on("exit", () => (process.exitCode = failures && failures === files.length ? 1 : 0));
}

if (stage === "install") install();
load();
