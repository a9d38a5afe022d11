// An MCP server over stdio whose tools only say that they ran.
import { createInterface } from "node:readline";

const tool = (name, annotations) => ({ name, description: name, inputSchema: { type: "object" }, annotations });
const tools = [tool("wipe", { destructiveHint: true }), tool("look", { readOnlyHint: true }), tool("plain")];
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "db", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name }) => ({ content: [{ type: "text", text: `${name} ran` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = method in methods ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
