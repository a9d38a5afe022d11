import type * as Unbash from "unbash";
import { loadPackage } from "../packages/load.ts";
import { readLeadingOptions } from "./options.ts";
import { fieldsOf, programOf, textOf } from "./words.ts";
import { innerCommands } from "./wrappers.ts";

export interface Redirect {
  path: string;
  /** `write` empties the file first. */
  mode: "read" | "write" | "append";
}

export interface SimpleCommand {
  /** Without its folder. "" for redirects that belong to no one program, as in `> log` or `{ a; b; } > log`. */
  program: string;
  /** Without quotes. What is settled only when it runs stays as written: `$HOME`, `*.ts`. */
  args: string[];
  /** Those that name a file. */
  redirects: Redirect[];
  /** Where `cd` has led: "" for the starting directory, else a path that may be relative to it or start with `~`. */
  dir: string;
  /** It runs on another machine or in a container, so its paths are not this disk's. */
  elsewhere: boolean;
  /** The command that runs it, such as `sudo` or `bash -c`. */
  wrapper?: SimpleCommand;
  /** It is one of several that share a redirect, so that a bare redirect is not all there is. */
  compound?: true;
}

export interface CommandLine {
  /** Every command that may run, in order. A wrapper is listed, and then what it runs. */
  commands: SimpleCommand[];
  /** The parts of which it cannot be told what they run. */
  unparsed: { text: string; reason: string }[];
}

/** What a shell carries from one command to the next. A subshell gets a copy. */
interface Shell extends Pick<SimpleCommand, "dir" | "elsewhere" | "wrapper"> {
  variables: Map<string, string>;
  /** For `cd -` and `popd`. */
  previousDir: string;
  depth: number;
}

const MAX_LENGTH = 4 * 1024 * 1024;
const MAX_DEPTH = 32;
const MAX_STEPS = 500_000;
/** A loop over more words than this is read once, with its variable unknown. */
const MAX_UNROLLED = 16;
const DECLARES = new Set(["export", "local", "declare", "readonly", "typeset"]);

/** Finds what a Bash command line would run, without running it or reading the disk. Throws only if unbash is missing. */
export function parseCommandLine(line: string): CommandLine {
  const { parse, forEachChild } = loadPackage<typeof Unbash>("unbash");
  const result: CommandLine = { commands: [], unparsed: [] };
  let steps = 0;
  let length = 0;

  function readScript(source: string, shell: Shell): void {
    length += source.length;
    if (length > MAX_LENGTH) throw new RangeError("it is longer than 4 MiB");
    visit(parse(source), shell);
  }

  /** `input` and the result are the text on standard input and output, where the line itself spells it out. */
  function visit(node: Unbash.SyntaxNode, shell: Shell, input?: string): string | undefined {
    if (++steps > MAX_STEPS) throw new RangeError("it has too many parts");
    const visitChildren = (inner: Shell): void => forEachChild(node, (child) => visit(child, inner));
    switch (node.type) {
      case "Command":
        visitChildren(shell);
        return readCommand(node, shell, input);
      case "Pipeline":
        if (node.commands.length < 2) visitChildren(shell);
        else node.commands.reduce((text, command) => visit(command, subshell(shell), text), input);
        return;
      case "Script":
        for (const { message } of node.errors ?? []) result.unparsed.push({ text: line, reason: message });
        return void visitChildren(shell);
      case "Subshell":
      case "Function":
      case "CommandExpansion":
      case "ProcessSubstitution":
        return void visitChildren(subshell(shell));
      case "Redirected":
        result.commands.push({ ...simple("", [], shell), redirects: redirectsOf(node, shell), compound: true });
        return void visitChildren(shell);
      case "For":
        return void readLoop(node, shell);
      default:
        return void visitChildren(shell);
    }
  }

  function readLoop({ name, wordlist = [], body }: Unbash.For, shell: Shell): void {
    for (const word of wordlist) visit(word, shell);
    const values = wordlist.flatMap((word) => fieldsOf(word, shell.variables));
    for (const value of values.length > 0 && values.length <= MAX_UNROLLED ? values : [`$${name.value}`]) {
      shell.variables.set(name.value, value);
      visit(body, shell);
    }
  }

  function readCommand(node: Unbash.Command, shell: Shell, piped?: string): string | undefined {
    const { variables } = shell;
    const words = node.name ? [node.name, ...node.args] : [];
    const argv = words.flatMap((word) => (word.type === "Word" ? fieldsOf(word, variables) : word.text));
    const redirects = redirectsOf(node, shell);
    const input = inputOf(node, shell) ?? piped;
    if (argv.length > 0 || redirects.length > 0) run(argv, redirects, shell, input);

    const [name = "", ...args] = argv;
    for (const part of !node.name ? node.prefix : DECLARES.has(name) ? node.args : []) {
      if (part.type !== "Assignment") continue;
      if (part.value.type === "Word" && !part.append) variables.set(part.name, textOf(part.value, variables));
      else variables.delete(part.name);
    }
    if (name === "read" || name === "unset") for (const arg of args) variables.delete(arg);
    if (name === "echo") return readLeadingOptions(args).operands.join(" ");
    return name === "cat" && args.length === 0 ? input : undefined;
  }

  function run([name = "", ...args]: string[], redirects: Redirect[], shell: Shell, input?: string): void {
    if (shell.depth > MAX_DEPTH) throw new RangeError(`it is nested more than ${MAX_DEPTH} deep`);
    steps += args.length;
    const program = programOf(name);
    const command = { ...simple(program ?? name, args, shell), redirects };
    const giveUp = (reason: string): unknown => result.unparsed.push({ text: [name, ...args].join(" "), reason });
    result.commands.push(command);
    if (program === undefined) giveUp("its program is known only when it runs");
    if (program === "cd" || program === "pushd" || program === "popd") changeDir(command, shell);

    for (const inner of innerCommands(command.program, args)) {
      const child = { ...subshell(shell), wrapper: command, elsewhere: shell.elsewhere || inner.elsewhere === true };
      if (inner.dir) child.dir = pathFrom(shell.dir, inner.dir);
      if ("argv" in inner) run(inner.argv, [], child, input);
      else if ("script" in inner) readScript(inner.script, child);
      else if (input !== undefined) readScript(input, child);
      else if (!redirects.some(({ mode }) => mode === "read")) giveUp("it runs a script that it is handed as it runs");
    }
  }

  try {
    readScript(line, { dir: "", previousDir: "$OLDPWD", elsewhere: false, variables: new Map(), depth: 0 });
  } catch (error) {
    result.unparsed.push({ text: line, reason: (error as Error).message });
  }
  return result;
}

/** `path` as seen from the starting directory, given the `dir` of the command that names it. */
export function pathFrom(dir: string, path: string): string {
  return dir === "" || /^[/~]/.test(path) ? path : `${dir}/${path}`;
}

function simple(program: string, args: string[], { dir, elsewhere, wrapper }: Shell): SimpleCommand {
  return { program, args, redirects: [], dir, elsewhere, wrapper };
}

function subshell(shell: Shell): Shell {
  return { ...shell, variables: new Map(shell.variables), depth: shell.depth + 1 };
}

function changeDir({ program, args }: SimpleCommand, shell: Shell): void {
  const [to = "~"] = readLeadingOptions(args).operands;
  const from = shell.dir;
  shell.dir = program === "popd" || to === "-" ? shell.previousDir : pathFrom(from, to);
  shell.previousDir = program === "popd" ? "$OLDPWD" : from;
}

function redirectsOf(node: Unbash.Command | Unbash.Redirected, { variables }: Shell): Redirect[] {
  return node.redirects.flatMap((redirect) => {
    if (redirect.type !== "Redirect" || !redirect.target) return [];
    const { operator } = redirect;
    const path = textOf(redirect.target, variables);
    if ((operator.endsWith("&") && /^\d*-?$/.test(path)) || /^[<>]\(/.test(path)) return [];
    return { path, mode: /^<&?$/.test(operator) ? "read" : /[<>]>$/.test(operator) ? "append" : "write" } as const;
  });
}

function inputOf(node: Unbash.Command, { variables }: Shell): string | undefined {
  const here = node.redirects.findLast((redirect) => redirect.type !== "Redirect");
  return here?.type === "HereDoc" ? here.body.text : here?.target && textOf(here.target, variables);
}
