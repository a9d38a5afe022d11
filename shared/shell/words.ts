import type { Word, WordPart } from "unbash";

/** The variables that the command line itself has set. */
export type Variables = ReadonlyMap<string, string>;

/** Past this, braces and variables stay as written, so that no short line expands into a huge one. */
const MAX_FIELDS = 100;
const MAX_VALUE_LENGTH = 10_000;

/** Whether the word holds nothing that is settled only when it runs. A quoted `$` counts as unknown too. */
export const isKnown = (word: string): boolean => !/[$`]|\{.*[,.]/s.test(word);

/** The word as one text, without its quotes. An expansion of unknown value stays as written. */
export function textOf(word: Word, variables: Variables): string {
  return word.parts?.map((part) => partText(part, variables)).join("") ?? word.value;
}

/** The arguments that the word becomes: `a.{js,ts}` is two, and so is `$x` after `x="rm -r"`. */
export function fieldsOf(word: Word, variables: Variables): string[] {
  const { parts } = word;
  if (!parts) return [word.value];
  const whole = parts.length === 1 && parts[0] ? variableValue(parts[0], variables) : undefined;
  if (whole !== undefined) return whole.split(/\s+/).filter(Boolean);
  return parts.reduce(
    (fields, part) => {
      const choices =
        part.type === "BraceExpansion" && /^\{([^{}"'\\]*,[^{}"'\\]*)\}$/.exec(part.text)?.[1]?.split(",");
      const endings = choices && fields.length * choices.length <= MAX_FIELDS ? choices : [partText(part, variables)];
      return fields.flatMap((field) => endings.map((ending) => field + ending));
    },
    [""],
  );
}

/** `rm` for `/bin/rm`, `$(which rm)` and `${RM:-rm}`. Undefined if it is settled only when it runs. */
export function programOf(word: string): string | undefined {
  const path = /^(?:\$\((?:which|command -v) |\$\{\w+:?-)([\w./+-]+)[)}]/.exec(word)?.[1] ?? word;
  const name = path.slice(path.lastIndexOf("/") + 1);
  return /[$`)}]/.test(name) ? undefined : name;
}

function partText(part: WordPart, variables: Variables): string {
  if (part.type === "DoubleQuoted" || part.type === "LocaleString")
    return part.parts.map((child) => partText(child, variables)).join("");
  return variableValue(part, variables) ?? ("value" in part ? part.value : part.text);
}

function variableValue(part: WordPart, variables: Variables): string | undefined {
  if (part.type !== "SimpleExpansion" && part.type !== "ParameterExpansion") return undefined;
  const value = variables.get(part.text.replace(/^\$\{?|\}$/g, ""));
  return value !== undefined && value.length <= MAX_VALUE_LENGTH ? value : undefined;
}
