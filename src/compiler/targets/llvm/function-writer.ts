import {
  type Block,
  constantNumber,
  FloatAttr,
  f32,
  f64,
  i64,
  indexType,
  MemRefType,
  type NumberAttr,
  type Operation,
  required,
  type Type,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import { isKernel, isRoutine } from "../../kernel-functions.ts";
import type { Linker } from "../linker.ts";
import type { Machine } from "./machines.ts";

/** A value of LLVM IR. In a template it reads as an argument does: its type, and then its name. */
export class Operand {
  constructor(
    readonly type: Type,
    readonly name: string,
  ) {}

  toString(): string {
    return `${spellType(this.type)} ${this.name}`;
  }
}

export function spellType(type: Type): string {
  if (type instanceof VectorType) return `<${type.elementCount} x ${spellType(type.element)}>`;
  if (type instanceof MemRefType) return "ptr";
  if (type === f32 || type === f64) return type === f32 ? "float" : "double";
  return String(type === indexType ? i64 : type);
}

/** Exact, NaN payloads included. */
function spellNumber(number: NumberAttr): string {
  if (!(number instanceof FloatAttr)) return String(number.value);
  return `bitcast (${number.type === f32 ? "i32" : "i64"} ${number.bits} to ${spellType(number.type)})`;
}

/** The values that a block passes to a merge point. */
export interface Edge {
  readonly from: string;
  readonly values: readonly Operand[];
}

/** Writes one function as LLVM IR. Every name is a number, so no text of the model's can reach it. */
export class FunctionWriter {
  /** Or a routine. */
  readonly isKernel: boolean;
  /** In a kernel, where its next scratch buffer begins. */
  scratch = "%scratch";
  /** The label of the block being written. */
  label = "entry";
  private readonly operands = new Map<Value, Operand>();
  private readonly lines: string[] = ["entry:"];
  private names = 0;

  constructor(
    readonly linker: Linker,
    readonly machine: Machine,
    fn: Operation,
    private readonly declarations: Set<string>,
    private readonly writeOp: (w: FunctionWriter, op: Operation) => void,
  ) {
    this.isKernel = isKernel(fn) || isRoutine(fn);
  }

  get text(): string {
    return this.lines.join("\n");
  }

  readonly get = (value: Value): Operand =>
    this.operands.get(value) ?? new Operand(value.type, spellNumber(required(constantNumber(value), "constant")));

  bind(values: readonly Value[], operands: readonly Operand[]): void {
    for (const [i, value] of values.entries()) this.operands.set(value, operands[i]);
  }

  line(text: string): void {
    this.lines.push(`  ${text}`);
  }

  freshLabel(): string {
    return `b${this.names++}`;
  }

  /** Writes an instruction, and gives the name of its result. */
  named(instruction: string): string {
    const name = `%v${this.names++}`;
    this.line(`${name} = ${instruction}`);
    return name;
  }

  value(type: Type, instruction: string): Operand {
    return new Operand(type, this.named(instruction));
  }

  declare(declaration: string): void {
    this.declarations.add(`declare ${declaration}`);
  }

  /** Ends the current block with `terminator`, and begins the block `next`. */
  end(terminator: string, next: string): void {
    this.line(terminator);
    this.lines.push(`${next}:`);
    this.label = next;
  }

  edge(values: readonly Operand[]): Edge {
    return { from: this.label, values };
  }

  /** Writes phis for the values of `first`. The other edge is given to `close`, since a loop's is written later. */
  merge(first: Edge): { merged: Operand[]; close(second: Edge): void } {
    const start = this.lines.length;
    const merged = first.values.map(({ type, name }) =>
      this.value(type, `phi ${spellType(type)} [${name}, %${first.from}]`),
    );
    const close = ({ from, values }: Edge): void => {
      for (const [i, { name }] of values.entries()) this.lines[start + i] += `, [${name}, %${from}]`;
    };
    return { merged, close };
  }

  /** Goes on only if `condition` holds. If not, returns the status that `fail` gives. */
  require(condition: string, fail: () => string | number): void {
    const [passed, failed] = [this.freshLabel(), this.freshLabel()];
    this.end(`br i1 ${condition}, label %${passed}, label %${failed}`, failed);
    this.end(`ret i32 ${fail()}`, passed);
  }

  /** Writes the ops of `block` but for its terminator, whose operands it gives. */
  block(block: Block, args: readonly Operand[]): Operand[] {
    this.bind(block.arguments, args);
    for (let op = block.first; op?.next; op = op.next) this.writeOp(this, op);
    return block.terminator.operands.map(this.get);
  }
}
