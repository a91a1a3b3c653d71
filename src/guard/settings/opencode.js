// Written by `skillgate guard install`, which replaces any change. It puts each call before `skillgate hook`.
import { spawn } from "node:child_process";

const PROGRAM = "skillgate";
const TIMEOUT_MS = 30000;

// Resolves to the hook's reply. Every ending but exit 0 rejects, and so stops the call.
function judge(event) {
  return new Promise((resolve, reject) => {
    const hook = spawn(PROGRAM, ["hook"], { cwd: event.cwd, timeout: TIMEOUT_MS, killSignal: "SIGKILL" });
    const said = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      hook[stream].setEncoding("utf8").on("data", (text) => (said[stream] += text));
    }
    const fail = (cause) => reject(new Error(`skillgate blocks what it cannot check: ${cause}`));
    hook.on("error", (error) => fail(error.message));
    hook.on("close", (code, signal) => {
      if (code === 0) resolve(said.stdout);
      else if (said.stderr.trim()) reject(new Error(said.stderr.trim()));
      else fail(`the hook ended with ${signal ?? code}`);
    });
    // A hook that has ended early is reported by its exit.
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ agent: "opencode", ...event }));
  });
}

export const Skillgate = async ({ directory }) => ({
  "tool.execute.before": async ({ tool, sessionID }, { args }) => {
    const call = { tool_name: tool, tool_input: args, session_id: sessionID, cwd: directory };
    const reply = await judge({ hook_event_name: "tool.execute.before", ...call });
    // OpenCode goes on with the object that it passed, so that one has to change.
    if (reply.trim()) Object.assign(args, JSON.parse(reply).args);
  },
  "command.execute.before": async ({ command, sessionID }) => {
    await judge({ hook_event_name: "command.execute.before", command, session_id: sessionID, cwd: directory });
  },
});
