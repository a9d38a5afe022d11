import type { ExtensionAPI, ExtensionContext, WidgetPlacement } from "@earendil-works/pi-coding-agent";
import { createWidgetBoard } from "./board.ts";
import { WIDGET_EVENTS, type WidgetChange, type WidgetContent, type WidgetRequest } from "./protocol.ts";

export interface WidgetClient {
  /** Adds a widget, or replaces this client's widget of that placement and key. Sorted by `order`, then insertion. */
  set(placement: WidgetPlacement, key: string, content: WidgetContent, options?: { order?: number }): void;
  remove(placement: WidgetPlacement, key: string): void;
  /** Removes the widgets; later calls do nothing. Runs automatically at `session_shutdown`. */
  dispose(): void;
}

/** Sends widgets to the host. While there is no host, the client shows them itself through `ctx.ui.setWidget`. */
export function createWidgetClient(pi: ExtensionAPI, ctx: ExtensionContext, clientId: string): WidgetClient {
  const surface = { mode: ctx.mode, ui: ctx.ui };
  const ownBoard = createWidgetBoard(pi, surface, `widgets:${clientId}`);
  const shown = new Map<string, WidgetChange>();
  let isActive = ctx.hasUI;

  function send(change: WidgetChange): void {
    const request: WidgetRequest = { ...change, surface, accepted: false };
    pi.events.emit(WIDGET_EVENTS.change, request);
    // Once a host has taken a widget, the copy that this client was showing is removed.
    ownBoard(request.accepted ? { ...request, content: undefined } : request);
  }

  function put(placement: WidgetPlacement, key: string, content?: WidgetContent, order?: number): void {
    if (placement !== "aboveEditor" && placement !== "belowEditor") {
      throw new Error(`A widget's placement is "aboveEditor" or "belowEditor", not "${placement}".`);
    }
    if (!isActive) return;
    const id = `${placement}:${key}`;
    const change = { clientId, placement, key, content, order };
    if (content) shown.set(id, change);
    else if (!shown.delete(id)) return;
    send(change);
  }

  const undo = [pi.events.on(WIDGET_EVENTS.ready, () => shown.forEach(send)), pi.on("session_shutdown", dispose)];

  function dispose(): void {
    for (const { placement, key } of shown.values()) put(placement, key);
    isActive = false;
    for (const off of undo.splice(0)) off();
  }

  return {
    set: (placement, key, content, options) => put(placement, key, content, options?.order),
    remove: (placement, key) => put(placement, key),
    dispose,
  };
}
