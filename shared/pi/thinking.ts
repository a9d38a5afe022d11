// The newest models bind each thinking block to all that came before it: the tools, the system prompt and the messages.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { hasFlag } from "./model.ts";

type Model = NonNullable<ExtensionContext["model"]>;

/** What a provider does when the history has been edited before one of the model's thinking blocks. */
export type EditEffect = "none" | "drops thinking" | "refused";

/** A Claude model's family and version, in either order: `claude-opus-5-5`, `Claude Opus 5.5`, `claude-3-5-haiku`. */
const CLAUDE = /(claude|fable|mythos|opus|sonnet|haiku).*/i;
const VERSION = /\b(\d)(?:[-.](\d\d?))?\b/;

export function isClaude({ id, name }: Model): boolean {
  return CLAUDE.test(`${id} ${name}`);
}

/** `isThinking`: Pi's thinking level is not "off". */
export function editEffectOn(model: Model, isThinking: boolean): EditEffect {
  // The id may be an alias or a Bedrock ARN, so the name counts too.
  const names = `${model.id} ${model.name}`;
  if (isAtLeast(/gpt-\d.*/i.exec(names)?.[0], 6, 2)) return "drops thinking";

  const claude = CLAUDE.exec(names)?.[0];
  if (!claude) return "none";
  // An alias with no version, such as `claude-opus-latest`, is taken for the newest model.
  const binds = !VERSION.test(claude) || isAtLeast(claude, 5, /fable|mythos/i.test(claude) ? 1 : 5);
  if (!binds) return "none";
  // Pi cannot ask for a drop with thinking off, and Haiku's can be turned off at any time after the edit.
  const keepsThinking = isThinking && !/haiku/i.test(claude);
  return keepsThinking && asksToDropThinking(model) ? "drops thinking" : "refused";
}

function isAtLeast(name: string | undefined, major: number, minor: number): boolean {
  const [, itsMajor = 0, itsMinor = 0] = VERSION.exec(name ?? "") ?? [];
  return Number(itsMajor) > major || (Number(itsMajor) === major && Number(itsMinor) >= minor);
}

/** Whether Pi's requests tell Claude to drop the thinking after an edit. Otherwise the API answers with an error. */
function asksToDropThinking(model: Model): boolean {
  const { api, id } = model;
  if (api === "anthropic-messages") return hasFlag(model, "supportsMidConvoEffort");
  const region = process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  return api === "bedrock-converse-stream" && !/us-gov/i.test(`${id} ${region}`);
}

/** A model whose thinking is in the context, and which would refuse every request once the tools or the history have changed. */
export function refusingModel(pi: ExtensionAPI, ctx: ExtensionContext): Model | undefined {
  const isThinking = pi.getThinkingLevel() !== "off";
  const thinkers = ctx.sessionManager
    .buildSessionProjection()
    .messages.flatMap((message) =>
      message.role === "assistant" && message.content.some(({ type }) => type === "thinking")
        ? (ctx.modelRegistry.find(message.provider, message.model) ?? [])
        : [],
    );
  return [...new Set(thinkers)].find((model) => editEffectOn(model, isThinking) === "refused");
}
