// Starts a script in deno, whose hooks work only for what is imported once it is running.
import { pathToFileURL } from "node:url";
import prepared from "./prepared.cjs";

const { __script: script, __home: home } = Deno.env.toObject();
Deno.env.set("HOME", home);
process.argv[1] = Deno.realPathSync(script);
prepared.inDeno();
await import(pathToFileURL(process.argv[1]).href);
