import type { ExtensionAPI, ExtensionContext, KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import { type Focusable, isFocusable, type TUI } from "@earendil-works/pi-tui";
import { WIDGET_EVENTS, type Widget } from "./protocol.ts";

/** As for `ctx.ui.custom`. The component has `tui.terminal.rows` lines to draw on. */
export type ScreenFactory<Result> = (
  tui: TUI,
  theme: Theme,
  keybindings: KeybindingsManager,
  done: (result: Result) => void,
) => Widget | Promise<Widget>;

/**
 * Gives a component the whole terminal until it calls `done`, and hides coordinated widgets for as long. Rejects outside
 * the TUI, and with whatever the component throws.
 */
export async function fullscreen<Result>(
  pi: Pick<ExtensionAPI, "events">,
  ctx: ExtensionContext,
  factory: ScreenFactory<Result>,
): Promise<Result> {
  if (ctx.mode !== "tui") throw new Error(`A fullscreen view is unavailable in ${ctx.mode} mode. It needs Pi's TUI.`);
  const release = pi.events.on(WIDGET_EVENTS.lease, (lease) => Object.assign(lease as object, { held: true }));
  try {
    const outcome = await ctx.ui.custom<{ result: Result } | { error: unknown }>(
      async (tui, theme, keybindings, done) => {
        const component = await factory(tui, theme, keybindings, (result) => done({ result }));
        return screenOf(component, tui, (error) => queueMicrotask(() => done({ error })));
      },
      { overlay: true, overlayOptions: { anchor: "top-left", width: "100%", maxHeight: "100%" } },
    );
    if ("error" in outcome) throw outcome.error;
    return outcome.result;
  } finally {
    release();
  }
}

function screenOf(component: Widget, tui: TUI, fail: (error: unknown) => void): Widget & Focusable {
  function attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      fail(error);
      return undefined;
    }
  }

  return {
    focused: false,
    wantsKeyRelease: component.wantsKeyRelease,
    render(width) {
      // Pi opens a dialog beneath an overlay and gives it the keys. Nobody should answer one that they cannot see.
      if (!this.focused) return [];
      if (isFocusable(component)) component.focused = true;
      const lines = attempt(() => component.render(width)) ?? [];
      return Array.from({ length: tui.terminal.rows }, (_, row) => lines[row] ?? "");
    },
    handleInput: (data) => attempt(() => component.handleInput?.(data)),
    handleMouse: (event) => attempt(() => component.handleMouse?.(event)),
    invalidate: () => attempt(() => component.invalidate()),
    dispose: () => component.dispose?.(),
  };
}
