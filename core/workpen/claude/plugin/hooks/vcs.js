// Forwards Claude Code's vcs.* events to `workpen claude hook`, which decides everything.

import { COMMAND } from "./command.js";

// Unlike `$.process.run`, this has no time limit, which a long `setup` or checkout could pass.
async function run($, input) {
  const child = $.process.spawn({
    argv: COMMAND,
    input,
    env: await $.process.hookEnv(),
    cwd: "/", // the session's own folder may be the one that is going
  });
  const output = { stdout: "", stderr: "" };
  for (;;) {
    const { done, value } = await child.next();
    if (done) return { ...output, code: value.code };
    output[value.stream] += value.text;
  }
}

// `objection` is the field in which the client expects to hear of a failure. A handler that threw
// would be skipped, and the client would carry on without workpen. Null leaves the event to others.
async function forward($, kind, event, objection) {
  const failure = (why) => (objection ? { [objection]: why } : null);
  try {
    const worktree = kind === "vcs.isolate" ? await $.settings.read({ key: "worktree" }) : null;
    const input = JSON.stringify({ ...event, worktree, hook_event_name: kind });
    const { code, stdout, stderr } = await run($, input);
    if (code !== 0) return failure(stderr || "workpen was stopped");
    const answer = JSON.parse(stdout);
    // What a failed `setup` has printed last says why.
    return answer?.deny ? { deny: `${answer.deny}\n${stderr.slice(-1000)}`.trim() } : answer;
  } catch (error) {
    return failure(`workpen did not answer (${error}); run: workpen doctor`);
  }
}

export function register(on) {
  on("vcs.isolate", ($, event) => forward($, "vcs.isolate", event, "deny"));
  on("vcs.release", { vcs: "workpen" }, ($, event) => forward($, "vcs.release", event, "kept"));
  on("vcs.status", async ($, event, next) => {
    const mayBeOurs = event.name ? event.vcs === "workpen" : event.vcs !== "git";
    return (mayBeOurs && (await forward($, "vcs.status", event, "unknown"))) || next(event);
  });
  on("vcs.diff", async ($, event, next) => {
    return (event.vcs !== "git" && (await forward($, "vcs.diff", event, "unknown"))) || next(event);
  });
  on("vcs.detect", async ($, event, next) => {
    const [ours, other] = await Promise.all([forward($, "vcs.detect", event), next(event)]);
    return ours && ours.root.length >= (other?.root.length ?? 0) ? ours : other;
  });
  on("vcs.list", async ($, event, next) => {
    const [ours, others] = await Promise.all([forward($, "vcs.list", event), next(event)]);
    return [...others, ...(ours ?? [])];
  });
}
