import { isOption, readOptions } from "./options.ts";
import { parseCommandLine, type SimpleCommand } from "./parse.ts";

/** A command as a user writes it to stand for others: `git commit`, `git push --force`, `rm *.db`. */
export type Pattern = Pick<SimpleCommand, "program" | "args">;

/** Throws unless the text is one plain command. A no-break space, as copied from a web page, is a space. */
export function parsePattern(typed: string): Pattern {
  const text = typed.replaceAll("\u00a0", " ");
  const { commands, unparsed } = parseCommandLine(text);
  const [first, ...others] = commands.filter(({ wrapper }) => !wrapper);
  if (first?.program && first.redirects.length + others.length === 0 && !unparsed.some((part) => part.text === text))
    return first;
  throw new Error(`"${text}" is not one plain command, such as "git commit".`);
}

/**
 * Whether the command matches the pattern. It must have the same program, all of the pattern's options in any order,
 * and the pattern's other words as its first operands. A word that follows an option may be that option's value, and is
 * skipped: `git commit` matches `git -C x commit -m y`, but not `git log --grep commit`. A pattern word with `*` may
 * match any later operand.
 */
export function matchesPattern(pattern: Pattern, { program, args }: Pattern): boolean {
  if (!matchesWord(pattern.program, program)) return false;
  const wanted = readOptions(pattern.args);
  const given = readOptions(args).flags;
  for (const [name, value] of wanted.flags) {
    const givenValue = given.get(name);
    if (givenValue === undefined) return false;
    if (value && !matchesWord(value, givenValue || (args[args.indexOf(name) + 1] ?? ""))) return false;
  }
  const words = wanted.operands;
  for (const [at, arg] of args.entries()) {
    const [word] = words;
    if (word === undefined) break;
    if (matchesWord(word, arg)) words.shift();
    else if (!isOption(arg) && !word.includes("*") && !/^-[^=]+$/.test(args[at - 1] ?? "")) return false;
  }
  return words.every((word) => word === "*");
}

/** `*` stands for any text, slashes included. */
export function matchesWord(pattern: string, word: string): boolean {
  const [head = "", ...pieces] = pattern.split("*");
  const tail = pieces.pop();
  if (tail === undefined) return word === pattern;
  let at = head.length;
  for (const piece of pieces) {
    const found = word.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return word.startsWith(head) && word.slice(at).endsWith(tail);
}
