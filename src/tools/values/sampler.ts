import type { InterpreterError } from "../../interpreter/interpreter.ts";
import { type Data, NoSemantics } from "../../ir/data.ts";
import { product, required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { refuseAffineOverflow } from "./affine-overflow.ts";
import type { Feedback } from "./coverage.ts";
import { type Hints, hintsIn } from "./hints.ts";
import { InputGenerator } from "./inputs.ts";
import { refuseNaNBits } from "./nan-bits.ts";
import { type Behavior, Observer, type Probe } from "./observe.ts";
import { refuseEmptySumsOfNegativeZero, refuseNegativeZeroSums, refuseTiedZeros } from "./open-zeros.ts";
import { refusePoisonBuffers } from "./poison-buffers.ts";
import { signatureOf } from "./signatures.ts";

const ATTEMPTS_PER_SAMPLE = 4;
/** While something has not been reached, this many times the samples are tried. */
const EXTRA_SAMPLES = 5;
const FIRST_STEP_LIMIT = 2000;
const STEP_LIMIT_GROWTH = 8;
/** No one input should take more than about this share of the steps, nor should learning how sizes may grow. */
const LARGEST_SHARE = 1 / 40;
const PROBING_SHARE = 1 / 4;

export interface Run {
  readonly args: readonly Data[];
  readonly seed: number;
  readonly behavior: Behavior;
}

export interface SamplerOptions {
  readonly inputs?: readonly (readonly Data[])[];
  readonly seed: number;
  readonly samples: number;
  readonly maxSteps: number;
  readonly exhaustiveBits: number;
  readonly hasModerateFloats: boolean;
}

/** What steers the inputs, when they are made for two versions at once. */
export interface Guide {
  readonly hints: Hints;
  /** Watches the original. */
  readonly probe: Probe;
  /** On both versions, since the last call. Its work is that which the original's steps leave out. */
  takeFeedback(): Feedback;
  hasUnreached(): boolean;
  isOutOfTime(): boolean;
}

export function elementsIn(values: readonly (Data | string)[]): number {
  return values.reduce(
    (sum: number, data) => sum + (typeof data === "object" && "shape" in data ? product(data.shape) : 1),
    0,
  );
}

/** Runs a function on given or generated inputs, one at a time. */
export class Sampler {
  /** Why some inputs were of no use. */
  readonly stops: InterpreterError[] = [];
  /** Why there are no inputs at all. */
  obstacle: string | undefined;
  /** Whether every possible input has been tried. */
  isExhaustive = false;
  /** Whether the steps or the time ran out before there were enough inputs. */
  isCutShort = false;
  private readonly observer: Observer;
  private limit: number;
  private spent = 0;
  private returned = 0;

  constructor(
    private readonly fn: Operation,
    private readonly options: SamplerOptions,
    private readonly guide?: Guide,
  ) {
    this.observer = new Observer(fn, [
      refuseNaNBits,
      refuseAffineOverflow,
      refuseNegativeZeroSums,
      refuseEmptySumsOfNegativeZero,
      refuseTiedZeros,
      refusePoisonBuffers,
      ...(guide ? [guide.probe] : []),
    ]);
    this.limit = options.inputs ? options.maxSteps : FIRST_STEP_LIMIT;
  }

  private prober(): (args: readonly Data[]) => boolean | undefined {
    let observer: Observer | undefined;
    let left = this.options.maxSteps * PROBING_SHARE;
    return (args): boolean | undefined => {
      if (left <= 0) return undefined;
      observer ??= new Observer(this.fn);
      const { stop, steps } = observer.observe(args, 0, left);
      left -= steps + elementsIn(args);
      return !stop;
    };
  }

  /** Runs the function on `args`, which need not be of this sampler's making. Nothing if that is of no use. */
  run(args: readonly Data[], seed: number, isPatient = false): Run | undefined {
    const { maxSteps } = this.options;
    const elements = elementsIn(args);
    // A product of matrices takes this many steps.
    let limit = Math.max(this.limit, Math.min(maxSteps, STEP_LIMIT_GROWTH * elements ** 1.5));
    let behavior = this.observer.observe(args, seed, limit);
    // Until one run has returned, there is no telling a long program from an endless one.
    while (behavior.stop?.reason === "out-of-steps" && isPatient && this.returned === 0 && limit < maxSteps) {
      limit = Math.min(limit * STEP_LIMIT_GROWTH, maxSteps);
      this.limit = limit;
      behavior = this.observer.observe(args, seed, limit);
    }
    const { stop, steps, effects } = behavior;
    this.spent += steps + elements;
    if (stop) this.stops.push(stop);
    else {
      this.returned++;
      this.limit = Math.max(this.limit, Math.min(steps * STEP_LIMIT_GROWTH, maxSteps));
    }
    return !stop || (stop.reason === "out-of-steps" && effects.length > 0) ? { args, seed, behavior } : undefined;
  }

  private wantsMore(attempts: number, exhaustiveCount: number | undefined): boolean {
    const { options, guide } = this;
    this.isCutShort = this.spent >= options.maxSteps || (this.returned > 0 && guide?.isOutOfTime() === true);
    if (this.isCutShort) return false;
    if (exhaustiveCount) return attempts < exhaustiveCount;
    const wanted =
      this.returned >= options.samples && guide?.hasUnreached() ? options.samples * EXTRA_SAMPLES : options.samples;
    return this.returned < wanted && attempts < wanted * ATTEMPTS_PER_SAMPLE;
  }

  /** The runs that returned, and those that had side effects before they ran out of steps. */
  runs(): Iterable<Run> {
    const { inputs, seed } = this.options;
    return inputs ? inputs.flatMap((args, i) => this.run(args, seed + i) ?? []) : this.generatedRuns();
  }

  private *generatedRuns(): Generator<Run> {
    const { fn, options, stops } = this;
    const generator = new InputGenerator(
      required(signatureOf(fn), "function type").inputs,
      this.guide?.hints ?? hintsIn([fn]),
      {
        ...options,
        maxVolume: options.maxSteps * LARGEST_SHARE,
        isDefinedOn: this.prober(),
      },
    );
    const order = new Map<Operation | undefined, number>();
    fn.walk((op) => order.set(op, order.size));
    let callsOut = false;
    let attempts = 0;
    for (; this.wantsMore(attempts, generator.exhaustiveCount); attempts++) {
      let args: readonly Data[];
      try {
        args = generator.next();
      } catch (error) {
        if (!(error instanceof NoSemantics)) throw error;
        if (this.returned > 0) continue;
        this.obstacle = error.message;
        return;
      }
      const run = this.run(args, options.seed + attempts, attempts >= (generator.exhaustiveCount ? 0 : 2));
      callsOut ||= run?.behavior.effects.some((effect) => "callee" in effect) === true;
      if (run) yield run;
      const feedback = this.guide?.takeFeedback();
      this.spent += feedback?.work ?? 0;
      const hasReturned = run !== undefined && !run.behavior.stop;
      generator.report(hasReturned ? Infinity : (order.get(stops.at(-1)?.diagnostic.op) ?? 0), feedback);
    }
    const isComplete = !callsOut && stops.every(({ reason }) => reason === "undefined-behavior");
    this.isExhaustive = attempts === generator.exhaustiveCount && isComplete;
  }
}
