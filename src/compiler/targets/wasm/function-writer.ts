import * as arith from "../../../dialects/arith/ops.ts";
import {
  ancestorIn,
  type Block,
  constantNumber,
  FloatAttr,
  f32,
  f64,
  i1,
  i64,
  indexType,
  type NumberAttr,
  type Operation,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import { KERNEL, LAUNCH_PARAMETERS } from "../../schedule/kernel.ts";
import type { Linker } from "../linker.ts";
import type { ValueType } from "./instructions.ts";
import { KernelAddresses } from "./kernel-addresses.ts";
import { loadFromSlots, MAX_PASSED, storeInSlots, withLocals } from "./limits.ts";
import { pollingBy, writeOp } from "./ops.ts";

/** Exact, NaN payloads included. */
function spellNumber(type: ValueType, number: NumberAttr): string {
  if (!(number instanceof FloatAttr))
    return `${type}.const ${number.type === i1 ? -number.value : BigInt.asIntN(type === "i32" ? 32 : 64, number.value)}`;
  const bits = type === "f32" ? "i32" : "i64";
  return `${bits}.const 0x${number.bits.toString(16)} ${type}.reinterpret_${bits}`;
}

/** For each op of `block`, the block's results that are dead after it. A check also reads what its condition compares. */
function expiryIn(block: Block): Map<Operation, Value[]> {
  const expiring = new Map<Operation, Value[]>();
  const lastReader = (value: Value, earliest: Operation, looksFurther = true): Operation => {
    let last = earliest;
    for (let use = value.firstUse; use; use = use.nextUse) {
      const reader = ancestorIn(block.region, use.owner);
      if (reader && last.isBefore(reader)) last = reader;
      if (looksFurther && use.owner.def === arith.CmpI) last = lastReader(use.owner.result, last, false);
    }
    return last;
  };
  for (let op = block.first; op; op = op.next)
    for (const result of op.results) {
      const last = lastReader(result, op);
      if (!expiring.get(last)?.push(result)) expiring.set(last, [result]);
    }
  return expiring;
}

/** Writes one function as WebAssembly text. Each value gets a local, and the engine allocates the registers. */
export class FunctionWriter {
  /** In a kernel, `index` has 32 bits: scheduling only uses it there for loops and addresses. */
  readonly isKernel: boolean;
  readonly addresses: KernelAddresses | undefined;
  private readonly names = new Map<Value, string>();
  private readonly locals: ValueType[] = [];
  /** Locals whose values are dead. Engines limit how many a function may have. */
  private readonly spare = new Map<ValueType, string[]>();
  private readonly lines: string[] = [];
  private labels = 0;
  /** The local that counts the trips of all its loops. */
  private trips: string | undefined;

  constructor(
    readonly linker: Linker,
    private readonly fn: Operation,
    readonly hasFusedMultiplyAdd: boolean,
  ) {
    this.isKernel = fn.attribute(KERNEL) !== undefined;
    this.addresses = this.isKernel ? new KernelAddresses(this) : undefined;
  }

  readonly typeOf = (type: Type): ValueType => {
    if (type instanceof VectorType) return "v128";
    if (type === f32 || type === f64) return type === f32 ? "f32" : "f64";
    return type === i64 || (type === indexType && !this.isKernel) ? "i64" : "i32";
  };

  /** The local that holds `value`. */
  readonly localOf = (value: Value): string => {
    let name = this.names.get(value);
    if (!name) {
      const type = this.typeOf(value.type);
      name = this.spare.get(type)?.pop() ?? this.freshLocal(type);
      this.names.set(value, name);
    }
    return name;
  };

  freshLocal(type: ValueType): string {
    return `$v${this.locals.push(type) - 1}`;
  }

  /** Code that now and then lets the runtime cancel the call. The host runs it in each trip of a loop. */
  polling(): string {
    this.trips ??= this.freshLocal("i32");
    return pollingBy("local", this.trips);
  }

  /** Code that pushes `value`. */
  readonly get = (value: Value): string => {
    const number = value.type instanceof VectorType ? undefined : constantNumber(value);
    return number ? spellNumber(this.typeOf(value.type), number) : `local.get ${this.localOf(value)}`;
  };

  /** Code that pops into each of `values`, last first. */
  set(values: readonly Value[]): string {
    return values
      .map((value) => `local.set ${this.localOf(value)}`)
      .reverse()
      .join(" ");
  }

  line(...code: string[]): void {
    this.lines.push(code.join(" "));
  }

  /** An empty line, for code that is only known later. */
  reserveLine(): number {
    return this.lines.push("") - 1;
  }

  addToLine(position: number, code: string): void {
    this.lines[position] += ` ${code}`;
  }

  /** Copies as if all at once. */
  assign(targets: readonly Value[], sources: readonly Value[]): void {
    if (targets.length > 0) this.line(...sources.map(this.get), this.set(targets));
  }

  freshLabel(): string {
    return `$l${this.labels++}`;
  }

  /** Writes the ops of `block` but for its terminator, whose operands it gives. */
  block(block: Block): Value[] {
    const expiring = this.isKernel ? undefined : expiryIn(block);
    this.addresses?.open(block);
    for (let op = block.first; op?.next; op = op.next) {
      this.addresses?.beginOp();
      writeOp(this, op);
      for (const value of expiring?.get(op) ?? []) this.release(value);
    }
    this.addresses?.close();
    return block.terminator.operands;
  }

  private release(value: Value): void {
    const [name, type] = [this.names.get(value), this.typeOf(value.type)];
    if (!this.spare.has(type)) this.spare.set(type, []);
    if (name) this.spare.get(type)?.push(name);
  }

  /** The function, under `name`. `extraParameters` follow its own. */
  text(name: string, extraParameters = ""): string {
    const { body } = this.fn.regions[0];
    const parameters = body.arguments.slice(0, MAX_PASSED).map((argument) => {
      this.names.set(argument, `$p${argument.index}`);
      return `(param $p${argument.index} ${this.typeOf(argument.type)})`;
    });
    const firstSlot = MAX_PASSED - (this.isKernel ? LAUNCH_PARAMETERS.length : 0);
    loadFromSlots(this, body.arguments.slice(MAX_PASSED), firstSlot);
    const returned = this.block(body);
    storeInSlots(this, returned.slice(MAX_PASSED), MAX_PASSED);
    const results = returned.slice(0, MAX_PASSED);
    this.line(...results.map(this.get));
    const signature = [...parameters, extraParameters, ...results.map(({ type }) => `(result ${this.typeOf(type)})`)];
    return withLocals(this.fn, name, signature.join(" "), this.locals, this.lines.join("\n"));
  }
}
