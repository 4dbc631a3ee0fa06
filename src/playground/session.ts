import lz from "lz-string";

export const VIEWS = ["Timeline", "Output", "LLVM IR", "Graph", "Run"] as const;
export type View = (typeof VIEWS)[number];

/** All that the user has put on the page. */
export interface Session {
  readonly name: string;
  readonly text: string;
  /** Set for a file that is too large to edit. `text` then shows it without its weights. */
  readonly file?: File;
  readonly pipeline: string;
  readonly demoteI64: boolean;
  readonly verifyValues: boolean;
  readonly view: View;
}

export const DEFAULT_SETTINGS = {
  pipeline: "canonicalize, cse",
  demoteI64: false,
  verifyValues: false,
  view: "Timeline",
} as const;

/** The session as the fragment of a link, which a browser never sends to a server. */
export function toFragment({ name, text, pipeline, demoteI64, verifyValues, view }: Session): string {
  const fields = {
    name,
    pipeline,
    demoteI64: String(demoteI64),
    verifyValues: String(verifyValues),
    view,
    text: lz.compressToEncodedURIComponent(text),
  };
  return `#${new URLSearchParams(fields)}`;
}

/** Nothing if the fragment holds no input, or only a part of one. */
export function fromFragment(fragment: string): Session | undefined {
  const fields = new URLSearchParams(fragment.slice(1));
  const text = lz.decompressFromEncodedURIComponent(fields.get("text") ?? "");
  if (!text) return undefined;
  return {
    text,
    name: fields.get("name") ?? "input.mlir",
    pipeline: fields.get("pipeline") ?? DEFAULT_SETTINGS.pipeline,
    demoteI64: fields.get("demoteI64") === "true",
    verifyValues: fields.get("verifyValues") === "true",
    view: VIEWS.find((view) => view === fields.get("view")) ?? DEFAULT_SETTINGS.view,
  };
}
