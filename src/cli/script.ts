// What the one large script offers. Each part is evaluated only when it is asked for.

export async function runCommand(args: readonly string[]): Promise<void> {
  return (await import("./main.ts")).main(args);
}

export async function serveCompiler(): Promise<void> {
  (await import("../api/offload/serve-parent.node.ts")).serveParent();
}
