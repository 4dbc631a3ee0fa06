import { type Data, DiagnosticError, elementOf, ShapedData } from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import type { PrintOptions } from "../../syntax/op-printer.ts";
import type { Observed } from "../values/observe.ts";
import { spellScalar } from "../values/spell.ts";
import type { Program } from "./program.ts";

export interface Failure {
  readonly kind: "crash" | "hang" | "error" | "wrong-value";
  /** One line, which stays the same while the program is reduced. */
  readonly cause: string;
  /** Whether `cause` alone tells this fault from others. If not, the ops of the reduced program do. */
  readonly isNamed: boolean;
  readonly detail: string;
  /** Shows the failure, given the program's file in place of the first `{}`, or else as its last argument. */
  readonly command: string;
  /** The inputs on which it shows, where those may not be the program's own. */
  readonly inputs?: readonly Data[];
  /** A quicker way to test for just this failure. */
  readonly subject?: Subject;
}

/** A program that passed had its values "compared", or else was "unchanged", or could only be "verified". */
export type Verdict = Failure | Ending | `refused: ${string}`;
export type Ending = "compared" | "unchanged" | "verified" | "refused";

export const refusedBecause = (reason: string): Verdict => `refused: ${reason}`;

/** Why the program could not be tested, if the verdict says. */
export const reasonOf = (verdict: string): string | undefined => /^refused: (.*)/s.exec(verdict)?.[1];

/** What is being tested. */
export interface Subject {
  /** How many programs it is best given at once. */
  readonly batchSize: number;
  /** How to write a program for it. */
  readonly printOptions?: PrintOptions;
  /** Leaves the programs as they are. */
  test(programs: readonly Program[]): Promise<Verdict[]>;
}

/** A message without the numbers, names and types of one program. */
export function generalized(message: string): string {
  return message
    .split("\n")[0]
    .replace(/\B'([^']*)'/g, (quoted, text) => (/^[a-z_]+[.-][\w.-]+$/.test(text) ? quoted : "'...'"))
    .replace(/\[[^\]]*\]|-?\b\d+\b/g, "N");
}

/** The failure for something that Tessera threw. */
export function failureOfError(error: unknown, command: string): Failure {
  if (error instanceof DiagnosticError) {
    const stack = error.cause instanceof Error ? `${error.cause.stack}\n` : "";
    const detail = formatDiagnostic(error.diagnostic) + stack;
    return { kind: "error", cause: generalized(error.diagnostic.message), isNamed: true, detail, command };
  }
  const detail = error instanceof Error ? `${error.stack}` : String(error);
  return { kind: "crash", cause: generalized(String(error)), isNamed: true, detail, command };
}

/** As the `--input` flag of the other commands takes it. */
export function inputFlag({ type, value }: Observed): string {
  const { shape, elements } =
    value instanceof ShapedData ? value : elementsOfData(typeof value === "string" ? 0 : value);
  const spelled = Array.from(elements, (element) => spellScalar(element, elementOf(type)));
  return ` --input='${[...shape, elementOf(type)].join("x")}=${spelled.join(" ")}'`;
}

/** For finding which of a batch fails. */
export function halves<T>(items: readonly T[]): T[][] {
  return [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];
}

export function commented(text: string): string {
  return text
    .trimEnd()
    .split("\n")
    .map((line) => `${`// ${line}`.trimEnd()}\n`)
    .join("");
}

/** Comments for the file at `path`, which say what goes wrong on it and how to see that. */
export function headingOf(title: string, { command, detail }: Failure, path: string): string {
  const whole = command.includes("{}") ? command.replace("{}", () => path) : `${command} ${path}`;
  return commented([title, `Run: ${whole}`, "", detail].join("\n"));
}

/** How MLIR's conversions and its bufferization say that they cannot take a program, which is no fault. */
export const NO_RULE_FOR_OP =
  /failed to legalize|explicitly marked illegal|was not bufferized|not bufferizable|to the corresponding iter bbArg/i;
