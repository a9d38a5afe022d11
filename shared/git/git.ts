import { spawn } from "node:child_process";

export interface GitOptions {
  cwd: string;
  env?: NodeJS.ProcessEnv;
  input?: Buffer;
  signal?: AbortSignal;
  /** Git is stopped once it has written more than this, and the output so far is the result. */
  maxBytes?: number;
  /** Exit codes that are answers and not failures. Default: 0 alone. */
  accept?: number[];
}

/**
 * Runs git and resolves to its output. Without `env` it finds the repository from `cwd`, as the user's git would. The
 * file system monitor is off, since a repository's config can name any program for it.
 */
export function git(args: string[], options: GitOptions): Promise<Buffer> {
  const { cwd, input, signal, maxBytes = Infinity, accept = [0] } = options;
  const env = options.env ?? environmentWithout(/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/);
  return new Promise((resolve, reject) => {
    const child = spawn("git", ["-c", "core.fsmonitor=false", ...args], { cwd, env, signal });
    const chunks: Buffer[] = [];
    let size = 0;
    let complaint = "";
    child.stdout.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) child.kill();
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(-1000);
    });
    // If git stops reading, its exit status says why.
    child.stdin.on("error", () => {}).end(input);
    child.on("error", reject).on("close", (code, killedBy) => {
      if (size > maxBytes || accept.includes(code ?? -1)) resolve(Buffer.concat(chunks));
      else reject(new Error(`git failed: ${complaint.trim() || (killedBy ?? `exit status ${code}`)}`));
    });
  });
}

/** An environment in which git knows only this store: none of the user's settings, filters or hooks. */
export function storeEnvironment(store: string, extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  // Git documents "/dev/null" for this on every system, while `os.devNull` is a device path on Windows.
  const isolated = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_LITERAL_PATHSPECS: "1" };
  return { ...environmentWithout(/^GIT_/), ...isolated, GIT_DIR: store, ...extra };
}

function environmentWithout(names: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !names.test(name)));
}
