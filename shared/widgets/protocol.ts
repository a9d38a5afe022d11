import type { ExtensionContext, Theme, WidgetPlacement } from "@earendil-works/pi-coding-agent";
import type { Component, TUI } from "@earendil-works/pi-tui";

/** The version is part of each name, so a client and a host that share none fall back rather than misread each other. */
export const WIDGET_EVENTS = {
  /** A `WidgetRequest`, from a client. */
  change: "widgets:v1:change",
  /** From a host that has begun to listen. */
  ready: "widgets:v1:ready",
  /** `{ held: false }`. Whoever holds a fullscreen lease sets `held`. */
  lease: "widgets:v1:lease",
} as const;

export type Widget = Component & { dispose?(): void };
/** A factory runs once, and only in the TUI. Lines also reach RPC clients. */
export type WidgetContent = readonly string[] | ((tui: TUI, theme: Theme) => Widget);

export interface WidgetChange {
  clientId: string;
  placement: WidgetPlacement;
  key: string;
  /** Undefined removes the widget. */
  content?: WidgetContent;
  /** Lower is higher on the screen. Default: 0. */
  order?: number;
}

export type Surface = Pick<ExtensionContext, "mode" | "ui">;

export interface WidgetRequest extends WidgetChange {
  surface: Surface;
  /** Set by the host that takes the change, before `emit` returns. */
  accepted: boolean;
}
