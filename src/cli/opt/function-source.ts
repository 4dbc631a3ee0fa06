import { existsSync, readFileSync } from "node:fs";
import { Session } from "node:inspector";
import { SourceMap } from "node:module";
import { dirname, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

interface Position {
  readonly scriptId: string;
  readonly lineNumber: number;
  readonly columnNumber: number;
}

const SLOT = "tessera.locating";

/** Asks V8, whose inspector answers at once within one thread. It opens no port. */
function positionOf(code: object): (Position & { readonly url: string | undefined }) | undefined {
  const [session, urls] = [new Session(), new Map<string, string>()];
  let position: Position | undefined;
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => urls.set(params.scriptId, params.url));
  session.post("Debugger.enable");
  Reflect.set(globalThis, Symbol.for(SLOT), code);
  session.post("Runtime.evaluate", { expression: `globalThis[Symbol.for("${SLOT}")]` }, (_, { result }) =>
    session.post("Runtime.getProperties", { objectId: result.objectId ?? "" }, (__, { internalProperties }) => {
      position = internalProperties?.find(({ name }) => name === "[[FunctionLocation]]")?.value?.value;
    }),
  );
  Reflect.deleteProperty(globalThis, Symbol.for(SLOT));
  session.disconnect();
  return position && { ...position, url: urls.get(position.scriptId) };
}

function shown(path: string, line: number): string {
  const near = relative(".", path);
  return `${near.startsWith(`..${sep}`) ? path : near}:${line + 1}`;
}

/** The `file:line` at which a function is written, through the source map of its bundle if there is one. */
export function sourceOfFunction(code: object): string | undefined {
  const position = positionOf(code);
  if (!position?.url) return undefined;
  const { url, lineNumber, columnNumber } = position;
  const path = url.startsWith("file:") ? fileURLToPath(url) : url;
  if (!existsSync(`${path}.map`)) return shown(path, lineNumber);
  const entry = new SourceMap(JSON.parse(readFileSync(`${path}.map`, "utf8"))).findEntry(lineNumber, columnNumber);
  return "originalSource" in entry
    ? shown(resolve(dirname(path), entry.originalSource), entry.originalLine)
    : shown(path, lineNumber);
}
