import { withoutAliases } from "./aliases.ts";

/** A pass, as the header of a dump names it. */
export interface PassName {
  /** Its class, such as `Canonicalizer`. */
  readonly title: string;
  /** Its flag, such as `canonicalize`. Old logs lack it. */
  readonly argument: string | undefined;
  /** With their braces. Only logs of LLVM 23 and later have them. */
  readonly options: string | undefined;
}

/** The IR that a tool printed before or after one pass: the op that the pass ran on, or the whole module. */
export interface Dump {
  readonly when: "Before" | "After";
  readonly pass: PassName;
  readonly isFailed: boolean;
  /** The op that the pass ran on, if the dump is of the whole module (`--mlir-print-ir-module-scope`). */
  readonly scope: { readonly op: string; readonly symbol: string | undefined } | undefined;
  /** The line of its header. */
  readonly line: number;
  readonly text: string;
}

const HEADER = /\/\/ -----\/\/ IR Dump (Before|After) (.*) \/\/----- \/\//;
const SCOPE = / \('([^']+)' operation(?:: @(.*))?\)$/;
const FAILED = / Failed\b/;
/** `Title (argument)`, or in later versions `Title: argument{options}`. */
const PASS = /^(.*?)(?: \(([\w-]*)\)|: ([\w-]*)(\{.*\})?)?$/;
/** An alias may go on over more lines. */
const IN_ALIASES = /^([#!][\w$.-]+ = |\s|\]|$)/;

function parseHeader(when: string, rest: string, line: number): Omit<Dump, "text"> {
  const scope = SCOPE.exec(rest);
  const name = rest.replace(SCOPE, "");
  const [, title = name, older, newer, options] = PASS.exec(name.replace(FAILED, "")) ?? [];
  return {
    when: when === "Before" ? "Before" : "After",
    pass: { title, argument: older || newer || undefined, options },
    isFailed: FAILED.test(name),
    scope: scope ? { op: scope[1], symbol: scope[2] } : undefined,
    line,
  };
}

/** Whether a region begins at the end of this printed line. */
export const opensRegion = (line: string): boolean => line.endsWith("{");

/** What of a dump may come next. The tool's diagnostics and its result may stand between dumps. */
type Place = "aliases" | "op" | "locations" | "gap" | "resources" | "outside";

function placeAfter(place: Place, line: string): Place {
  switch (place) {
    case "aliases":
      return IN_ALIASES.test(line) ? "aliases" : opensRegion(line) ? "op" : "locations";
    case "op":
      return line.startsWith("}") && !opensRegion(line) ? "locations" : "op";
    case "locations":
    case "gap":
      if (line === "") return "gap";
      if (line === "{-#") return "resources";
      return place === "locations" && line.startsWith("#loc") ? "locations" : "outside";
    case "resources":
      return "resources";
    case "outside":
      return "outside";
  }
}

/** Takes the dumps out of a log as it comes. Most passes change nothing, so equal dumps share their text. */
export class LogReader {
  private readonly dumps: Dump[] = [];
  private readonly texts = new Map<string, string>();
  private unfinished = "";
  private lineCount = 0;
  private header: Omit<Dump, "text"> | undefined;
  private body: string[] = [];
  private place: Place = "outside";

  add(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() ?? "";
    for (const line of lines) this.addLine(line.trimEnd());
  }

  /** A dump that a crash has cut short is left out. */
  finish(): Dump[] {
    this.add("\n");
    this.endDump();
    return this.dumps;
  }

  private addLine(line: string): void {
    this.lineCount++;
    const header = line.endsWith("//----- //") && HEADER.exec(line);
    if (header) {
      this.endDump();
      this.header = parseHeader(header[1], header[2], this.lineCount);
      this.place = "aliases";
      return;
    }
    this.place = placeAfter(this.place, line);
    if (this.place !== "outside" && line !== "") this.body.push(line);
    if (line === "#-}") this.place = "outside";
  }

  private endDump(): void {
    if (this.header && !["aliases", "op", "resources"].includes(this.place)) {
      const joined = withoutAliases(this.body.join("\n"));
      const text = this.texts.get(joined) ?? joined;
      this.texts.set(text, text);
      this.dumps.push({ ...this.header, text });
    }
    this.header = undefined;
    this.body = [];
  }
}
