import { type Static, Type } from "typebox";
import { type Config, defineConfig } from "../vendor/config/config.ts";

const schema = Type.Object({
  maxUntrackedFileMB: Type.Number({ exclusiveMinimum: 0, default: 10 }),
  maxStoreMB: Type.Number({ exclusiveMinimum: 0, default: 4096 }),
  keepDays: Type.Integer({ minimum: 1, default: 30 }),
});

export type Settings = Static<typeof schema>;

export const MB = 2 ** 20;

export const defineSettings = (): Config<Settings> => defineConfig({ name: "checkpoint", schema });
