import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { defineConfig } from "../../shared/config/config.ts";
import { createLogger } from "../../shared/logger/logger.ts";

/** Logs each failed tool call. `/failures` turns that off and on, and saves the choice. */
export default function failures(pi: ExtensionAPI): void {
  const config = defineConfig({ name: "failures", schema: Type.Object({ enabled: Type.Boolean({ default: true }) }) });
  const log = createLogger("failures");

  pi.on("tool_execution_end", ({ toolName, isError }, ctx) => {
    if (isError && config.get(ctx).enabled) log.warn("a tool failed", { toolName });
  });

  pi.registerCommand("failures", {
    description: "Toggle the log of failed tool calls",
    async handler(_args, ctx) {
      const { enabled } = config.update((settings) => {
        settings.enabled = !settings.enabled;
      });
      ctx.ui.notify(`Failures are ${enabled ? "logged" : "not logged"}.`, "info");
    },
  });
}
