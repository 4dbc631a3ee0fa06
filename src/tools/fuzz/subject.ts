import {
  type Data,
  DiagnosticError,
  elementOf,
  indexType,
  isNumberType,
  type Scalar,
  ShapedData,
  type Type,
  wrapInteger,
} from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import { type Baseline, recordBaseline } from "../values/baseline.ts";
import { type Counterexample, checkFunction } from "../values/compare.ts";
import { type Observed, signatureOf } from "../values/observe.ts";
import { Random } from "../values/random.ts";
import { describeCounterexample } from "../values/report.ts";
import { Scalars, type Style } from "../values/scalars.ts";
import { valueHolding } from "../values/shapes.ts";
import { spellScalar } from "../values/spell.ts";
import { mainOf, type Program } from "./program.ts";

export interface Failure {
  readonly kind: "crash" | "hang" | "error" | "wrong-value";
  /** One line, which stays the same while the program is reduced. */
  readonly cause: string;
  /** Whether `cause` alone tells this fault from others. If not, the ops of the reduced program do. */
  readonly isNamed: boolean;
  readonly detail: string;
  /** Shows the failure, given the program's file as its last argument. */
  readonly command: string;
  /** The inputs on which it shows, where those may not be the program's own. */
  readonly inputs?: readonly Data[];
  /** A quicker way to test for just this failure. */
  readonly subject?: Subject;
}

/** A program that passed had its values "compared", or else was "unchanged", or could only be "verified". */
export type Verdict = Failure | "compared" | "unchanged" | "verified" | "refused";

/** What is being tested. */
export interface Subject {
  /** How many programs it is best given at once. */
  readonly batchSize: number;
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

const MAX_STEPS = 20_000;
const STYLES = ["mixed", "corners"] as const;

/** `inputs` with other numbers. Shapes stay and indices hardly move, so that the program is likely to stay defined. */
function varied(inputs: readonly Data[], types: readonly Type[], random: Random, style: Style): Data[] {
  const scalars = new Scalars(random, [], false);
  return inputs.map((input, i) => {
    const element = elementOf(types[i]);
    if (!isNumberType(element)) return input;
    const { shape, elements } = elementsOfData(input);
    const redrawn = (old: Scalar): Scalar =>
      element === indexType && typeof old === "bigint"
        ? wrapInteger(indexType, old + random.pick([0n, 0n, 0n, 0n, 1n, -1n]))
        : scalars.draw(element, style);
    return valueHolding(types[i], new ShapedData(shape, Array.from(elements, redrawn)));
  });
}

/** What a program does, on its own inputs and a few like them, to judge rewritten forms of it by. */
export class Expectation {
  private readonly baseline: Baseline | undefined;

  constructor({ number, module, inputs }: Program) {
    const fn = mainOf(module);
    const types = (fn && signatureOf(fn))?.inputs;
    if (!fn || !types || !inputs) return;
    const random = new Random(number);
    const others = types.length > 0 ? STYLES.map((style) => varied(inputs, types, random, style)) : [];
    this.baseline = recordBaseline(fn, { inputs: [inputs, ...others], maxSteps: MAX_STEPS });
  }

  /** Whether the values agree, if they could be compared at all. */
  check(module: Operation): Counterexample | "compared" | "verified" {
    const fn = mainOf(module);
    const comparison = this.baseline && checkFunction(`${fn && symbolName(fn)}`, this.baseline, fn);
    if (comparison?.outcome === "counterexample") return comparison;
    return comparison?.outcome === "agree" ? "compared" : "verified";
  }
}

export function failureOfValues(found: Counterexample, rule: string | undefined, command: string): Failure {
  const { kind } = found.difference;
  const change =
    kind === "poison" ? "adds poison" : kind === "undefined-behavior" ? "adds undefined behaviour" : "changes a value";
  return {
    kind: "wrong-value",
    cause: `${rule ? `rule '${rule}'` : "the tool"} ${change}`,
    isNamed: rule !== undefined,
    detail: describeCounterexample(found),
    inputs: found.run.args,
    command: command + found.args.map(inputFlag).join(""),
  };
}

/** For finding which of a batch fails. */
export function halves<T>(items: readonly T[]): T[][] {
  return [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];
}
