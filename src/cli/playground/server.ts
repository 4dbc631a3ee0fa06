import { once } from "node:events";
import { accessSync, constants, createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { UsageError } from "../../rewrite/pass.ts";
import { accessing } from "../files.ts";

const LOOPBACK = "127.0.0.1";
/** Any port will do, so that a tunnel works. Another name is a site that has pointed its own name at loopback. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const PAGE_TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
};
const HEADERS = new Map([
  // These two make the page cross-origin isolated, which gives it threads.
  ["Cross-Origin-Opener-Policy", "same-origin"],
  ["Cross-Origin-Embedder-Policy", "require-corp"],
  ["Cross-Origin-Resource-Policy", "same-origin"],
  ["Content-Security-Policy", "script-src 'self' 'wasm-unsafe-eval'; frame-ancestors 'none'"],
  ["X-Content-Type-Options", "nosniff"],
  ["Cache-Control", "no-store"],
]);

/** All that the server gives out, by the path in its URL. No request is ever turned into a file's path. */
type Routes = Map<string, { readonly path: string; readonly type: string }>;

function routesFor(input: string | undefined): Routes {
  const folder = fileURLToPath(new URL("playground", import.meta.url));
  if (!existsSync(folder)) throw new UsageError("the playground has not been built: run 'npm run build:browser'");
  const routes: Routes = new Map(
    readdirSync(folder).map((name) => [
      name === "index.html" ? "/" : `/${name}`,
      { path: join(folder, name), type: PAGE_TYPES[extname(name)] },
    ]),
  );
  if (input === undefined) return routes;
  accessing("read", input, () => accessSync(input, constants.R_OK));
  if (!statSync(input).isFile()) throw new UsageError(`cannot read '${input}': it is not a file`);
  return routes.set("/input", { path: input, type: "application/octet-stream" });
}

function respond(
  routes: Routes,
  home: string,
  { url = "", method, headers }: IncomingMessage,
  response: ServerResponse,
): void {
  for (const [name, value] of HEADERS) response.setHeader(name, value);
  const route = routes.get(url.split("?")[0]);
  if (!OWN_HOST.test(headers.host ?? "")) response.writeHead(403).end();
  else if (method !== "GET" && method !== "HEAD") response.writeHead(405, { Allow: "GET, HEAD" }).end();
  else if (!route) response.writeHead(404).end();
  else if (url === "/" && home !== "/") response.writeHead(302, { Location: home }).end();
  else {
    const file = createReadStream(route.path);
    file.on("open", () => file.pipe(response.writeHead(200, { "Content-Type": route.type })));
    file.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(404).end()));
    response.on("close", () => file.destroy());
  }
}

/** Serves the page, and the file `input` as it is at each request. Gives the page's address. */
export async function servePlayground(port: number, input: string | undefined): Promise<string> {
  const routes = routesFor(input);
  const home = input === undefined ? "/" : `/?${new URLSearchParams({ file: basename(input) })}`;
  const server = createServer((request, response) => respond(routes, home, request, response));
  await once(server.listen(port, LOOPBACK), "listening").catch((error: Error) => {
    throw new UsageError(`cannot serve the playground: ${error.message}`);
  });
  return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
}
