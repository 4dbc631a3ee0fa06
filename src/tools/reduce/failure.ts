/** How one run of another program went. */
export interface Outcome {
  /** An exit status, the name of a signal, or "time-out". */
  readonly ending: number | string;
  /** The line of its output that says what went wrong, if one does. */
  readonly message: string | undefined;
  /** Whether its output held the text that the user asked for. Nothing if they asked for none. */
  readonly matched: boolean | undefined;
}

export const TIME_OUT = "time-out";

const COMPLAINT = /error\b|assertion|fatal|panic|exception\b|unreachable executed/i;
/** Standard output may hold the IR itself, whose strings and names say nothing about the run. */
const PLAIN_COMPLAINT = /^[^"]*error: /i;
const ASIDE = /\b(warning|remark|note): /;
const MAX_LINE = 4096;

/** Reads one stream of a program's output as it comes, and keeps only what tells failures apart. */
export class OutputScanner {
  complaint: string | undefined;
  firstLine: string | undefined;
  matched: boolean | undefined;
  private line = "";
  private tail = "";
  private isInAside = false;

  constructor(
    private readonly stream: "stdout" | "stderr",
    /** The name of the file that the program was given, which is no part of any message. */
    private readonly path: string,
    private readonly wanted?: string,
  ) {
    this.matched = wanted === undefined ? undefined : false;
  }

  add(text: string): void {
    if (this.wanted !== undefined && !this.matched) {
      const window = this.tail + text;
      this.matched = window.includes(this.wanted);
      this.tail = window.slice(-this.wanted.length);
    }
    if (this.complaint !== undefined) return;
    for (const [i, piece] of text.split("\n").entries()) {
      if (i > 0) this.endLine();
      this.line += piece.slice(0, MAX_LINE - this.line.length);
    }
  }

  endLine(): void {
    const line = this.line.replaceAll(this.path, "{}").trimEnd();
    this.line = "";
    // The lines after a warning quote the IR, which may hold any word.
    this.isInAside = !PLAIN_COMPLAINT.test(line) && (ASIDE.test(line) || (this.isInAside && /^\s/.test(line)));
    if (line === "" || this.isInAside) return;
    this.firstLine ??= line;
    if ((this.stream === "stderr" ? COMPLAINT : PLAIN_COMPLAINT).test(line)) this.complaint ??= line;
  }
}

export function outcomeOf(ending: Outcome["ending"], stdout: OutputScanner, stderr: OutputScanner): Outcome {
  const complaint = stderr.complaint ?? stdout.complaint;
  // What a program printed before it crashed or hung is seldom the reason, unless it says so.
  const message =
    ending === TIME_OUT ? undefined : (complaint ?? (typeof ending === "number" ? stderr.firstLine : undefined));
  return {
    ending,
    message: message?.replace(/^.*?[\d)]: (?=error: )/, "").trim(),
    matched: stdout.matched || stderr.matched,
  };
}

/** A message without what changes as the input shrinks: the names of values and blocks, sizes and other numbers. */
function gist(message: string | undefined): string | undefined {
  return message
    ?.replace(/([%^])[\w$.#-]+/g, "$1")
    .replace(/\b0x[\da-f]+\b|(?<=[\d?]x)\d+|-?\b\d+(\.\d+)?(e[-+]?\d+)?/gi, "#");
}

export function isFailure({ ending, matched }: Outcome): boolean {
  return matched ?? ending !== 0;
}

/** Whether `outcome` shows the same fault as `failure`. */
export function isSameFailure(failure: Outcome, outcome: Outcome): boolean {
  return outcome.ending === failure.ending && (outcome.matched ?? gist(outcome.message) === gist(failure.message));
}

export function describeOutcome({ ending, message }: Outcome): string {
  const how = typeof ending === "number" ? `exit status ${ending}` : ending;
  return message === undefined ? how : `${how}, "${message.length > 200 ? `${message.slice(0, 200)}...` : message}"`;
}
