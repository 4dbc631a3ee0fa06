import { isOnStack } from "../../dialects/memref/memory.ts";
import { C_INTERFACE } from "../../dialects/shared/runner.ts";
import { Interpreter, InterpreterError } from "../../interpreter/interpreter.ts";
import { Region } from "../../ir/block.ts";
import {
  Allocation,
  type Data,
  DialectData,
  forEachIndex,
  MemRefData,
  poison,
  type Scalar,
  ShapedData,
  type Storage,
  UndefinedBehavior,
} from "../../ir/data.ts";
import { type ElementEvaluator, type Evaluator, elementEvaluator } from "../../ir/evaluation.ts";
import { range, required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import type { FunctionType, Type } from "../../ir/types.ts";
import { contentsOfGlobal, type MutableGlobal, mutableGlobalsBeside } from "./globals.ts";
import { Window } from "./overlap.ts";
import { Random } from "./random.ts";
import { Scalars } from "./scalars.ts";
import { valueOfType } from "./shapes.ts";
import { signatureOf } from "./signatures.ts";

/** A value as it was at one moment. Text stands for what has no numbers, such as a function. */
export type Snapshot = Scalar | ShapedData | string;

export interface Observed {
  /** Such as "result #0". */
  readonly name: string;
  readonly type: Type;
  readonly value: Snapshot;
  /** Of an argument: the earlier one that it shares memory with, and how many elements further on it begins. */
  readonly overlap?: { readonly other: number; readonly distance: number };
}

/** A call of a function that has no body, or a line of printed text. */
export type Effect = { readonly callee: string; readonly args: readonly Observed[] } | { readonly printed: string };

/** All that the caller of a function can see. It does not change when the IR does. */
export interface Behavior {
  /** The results, and then the contents of the memref arguments and of the globals that can change. */
  readonly values: readonly Observed[];
  readonly effects: readonly Effect[];
  /** Why the function did not return. */
  readonly stop?: InterpreterError;
  readonly steps: number;
}

export { signatureOf };

/** Watches or changes what ops do. `element` is for the meanings of elementwise ops, and `op` for any op as a whole. */
export interface Probe {
  op?(op: Operation, evaluate: Evaluator): Evaluator;
  element?(op: Operation, evaluate: ElementEvaluator): ElementEvaluator;
}

function contentsOf(memref: MemRefData): Snapshot {
  const elements: Scalar[] = [];
  let inner: readonly number[] = [];
  try {
    forEachIndex(memref.shape, (indices) => {
      const element = snapshotOf(memref.load(indices));
      if (element instanceof ShapedData) {
        inner = element.shape;
        elements.push(...Array.from(element.elements));
      } else elements.push(typeof element === "string" ? poison : element);
    });
  } catch (error) {
    // Reading it would be undefined, so anything may take its place.
    if (error instanceof UndefinedBehavior) return poison;
    throw error;
  }
  const contents = new ShapedData([...memref.shape, ...inner], elements);
  return contents.strides.length > 0 && contents.strides[0] * contents.shape[0] !== elements.length ? poison : contents;
}

const spellMember = (member: Snapshot): string =>
  member instanceof ShapedData ? `[${Array.from(member.elements, spellMember)}]` : String(member);

function snapshotOf(data: Data): Snapshot {
  if (data instanceof MemRefData) return contentsOf(data);
  if (!(data instanceof DialectData)) return data;
  if (Array.isArray(data.content))
    return `{${data.content.map((member) => spellMember(snapshotOf(member))).join(", ")}}`;
  const owner = data.content instanceof Region && data.content.parentOp;
  return owner ? `@${symbolName(owner)}` : String(data.content);
}

export function observed(name: string, type: Type, data: Data): Observed {
  return { name, type, value: snapshotOf(data) };
}

/** Copies that a run may write to. Buffers that overlap still do. */
export function unshared(values: readonly Data[]): Data[] {
  const copies = new Map<Storage, Storage>();
  const copyOfStorage = (storage: Storage): Storage => {
    if (storage instanceof Window) return new Window(copyOfStorage(storage.whole), storage.start, storage.size);
    const copy = copies.get(storage) ?? new Allocation(range(storage.size).map((at) => copyOf(storage.read(at))));
    copies.set(storage, copy);
    return copy;
  };
  const copyOf = (data: Data): Data =>
    data instanceof MemRefData
      ? new MemRefData(copyOfStorage(data.storage), data.offset, data.shape, data.strides)
      : data;
  return values.map(copyOf);
}

/** Runs one function on many inputs. The IR must not change meanwhile. */
export class Observer extends Interpreter {
  private effects: Effect[] = [];
  private seed = 0;
  private outside: Random | undefined;
  private readonly signature: FunctionType;
  private readonly globals: readonly MutableGlobal[];

  constructor(
    private readonly fn: Operation,
    private readonly probes: readonly Probe[] = [],
  ) {
    super({ print: (text) => this.record(text) });
    this.signature = required(signatureOf(fn), "function type");
    this.globals = mutableGlobalsBeside(fn);
  }

  protected override evaluatorOf(op: Operation): Evaluator {
    return this.probes.reduce((evaluate, probe) => probe.op?.(op, evaluate) ?? evaluate, super.evaluatorOf(op));
  }

  elementEvaluatorOf(op: Operation): ElementEvaluator | undefined {
    const element = elementEvaluator(op);
    return element && this.probes.reduce((evaluate, probe) => probe.element?.(op, evaluate) ?? evaluate, element);
  }

  private record(text: string): void {
    const last = this.effects.at(-1);
    if (last && "printed" in last && !last.printed.endsWith("\n"))
      this.effects[this.effects.length - 1] = { printed: last.printed + text };
    else this.effects.push({ printed: text });
  }

  /** Any other function without a body than the library's gives seeded values, which are the same for every program that makes the same calls. */
  override call(region: Region, args: readonly Data[]): Data[] {
    const callee = region.isEmpty && !this.libraryFunctionFor(region) ? region.parentOp : undefined;
    const signature = callee && signatureOf(callee);
    if (!signature) return super.call(region, args);
    this.effects.push({
      callee: `@${symbolName(callee)?.replace(C_INTERFACE, "")}`,
      args: args.map((arg, i) => observed(`argument #${i}`, signature.inputs[i], arg)),
    });
    this.outside ??= new Random(this.seed);
    const scalars = new Scalars(this.outside, [], false);
    return signature.results.map((type) =>
      valueOfType(type, { size: () => 2, padding: () => 0, number: (each) => scalars.draw(each, "small") }),
    );
  }

  /** `seed` decides what the functions without a body return. */
  observe(input: readonly Data[], seed: number, maxSteps: number): Behavior {
    const { inputs, results } = this.signature;
    const args = unshared(input);
    this.state = new Map();
    this.effects = [];
    this.seed = seed;
    this.outside = undefined;
    this.stepsLeft = maxSteps;
    try {
      const returned = this.call(required(this.fn.ask("callableBody"), "function body"), args);
      const values = [
        // A buffer on the stack ends with its function.
        ...returned.map((data, i) => observed(`result #${i}`, results[i], isOnStack(data) ? poison : data)),
        ...args.flatMap((data, i) =>
          data instanceof MemRefData ? observed(`%arg${i} afterwards`, inputs[i], data) : [],
        ),
        ...this.globals.map((each) => observed(`@${each.name} afterwards`, each.type, contentsOfGlobal(each, this))),
      ];
      return { values, effects: this.effects, steps: maxSteps - this.stepsLeft };
    } catch (stop) {
      if (!(stop instanceof InterpreterError)) throw stop;
      return { values: [], effects: this.effects, stop, steps: maxSteps - this.stepsLeft };
    }
  }
}
