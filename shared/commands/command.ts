import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";

/** Text that it returns is shown to the user and never to the model. What it throws is shown as an error. */
export type Action = (args: string, ctx: ExtensionCommandContext) => string | undefined | Promise<string | undefined>;

export interface Subcommand {
  description: string;
  /** The arguments as usage text shows them. One that starts with `<` is required. */
  args?: string;
  /** Candidates for the word being typed. */
  complete?(): readonly string[] | Promise<readonly string[]>;
  run: Action;
}

export interface Command {
  description: string;
  /** Runs when no subcommand is given, or with the whole text if the command has none. */
  run: Action;
  subcommands?: Record<string, Subcommand>;
}

/** A command's reply, as the session stores it. */
export interface Output {
  v: 1;
  text: string;
}

export const outputTypeOf = (command: string): string => `pi-reminders-output:${command}`;

let loading: Promise<typeof import("./dispatch.ts")> | undefined;
const load = () => (loading ??= import("./dispatch.ts"));

/** Registers a slash command whose dispatch, completions and usage text all come from one table. */
export function registerCommand(pi: ExtensionAPI, name: string, command: Command): void {
  pi.registerEntryRenderer<Output>(outputTypeOf(name), (entry) => new Text(entry.data?.text ?? "", 1, 0));
  pi.registerCommand(name, {
    description: command.description,
    getArgumentCompletions: async (typed) => (await load()).complete(command, typed),
    handler: async (args, ctx) => (await load()).run(pi, name, command, args, ctx),
  });
}
