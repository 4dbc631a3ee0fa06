// The one writer of LLVM IR. The native target writes scheduled code with it, and `translate` the llvm dialect.
import { elementOf, i1, i32, type Type, VectorType } from "../../../../dialects/kit.ts";
import { voidType } from "../../../../dialects/llvm/types.ts";
import { mangled, Operand, spellType } from "./spelling.ts";

/** The values that a block passes to a merge point. */
export interface Edge {
  readonly from: string;
  readonly values: readonly Operand[];
}

/** The phis at the start of a block. */
export interface Merge {
  readonly merged: Operand[];
  /** Adds another way in. It may be written later than the block, as a loop's is. */
  add(edge: Edge): void;
}

/** Writes the blocks of one function. Every name is a number, so no text of the program's can reach it. */
export class IrWriter {
  /** The label of the block being written. */
  label = "entry";
  protected readonly lines: string[] = ["entry:"];
  private names = 0;

  /** `declarations` gets the intrinsics that the function calls. */
  constructor(private readonly declarations: Set<string>) {}

  get text(): string {
    return this.lines.join("\n");
  }

  line(text: string): void {
    this.lines.push(`  ${text}`);
  }

  freshLabel(): string {
    return `b${this.names++}`;
  }

  freshName(): string {
    return `%v${this.names++}`;
  }

  /** Writes an instruction, and gives the name of its result. */
  named(instruction: string): string {
    const name = this.freshName();
    this.line(`${name} = ${instruction}`);
    return name;
  }

  /** As `named`. An instruction of the type `void` gets no name. */
  value(type: Type, instruction: string): Operand {
    if (type !== voidType) return new Operand(type, this.named(instruction));
    this.line(instruction);
    return new Operand(type, "");
  }

  declare(declaration: string): void {
    this.declarations.add(`declare ${declaration}`);
  }

  begin(label: string): void {
    this.lines.push(`${label}:`);
    this.label = label;
  }

  /** Ends the current block with `terminator`, and begins the block `next`. */
  end(terminator: string, next: string): void {
    this.line(terminator);
    this.begin(next);
  }

  edge(values: readonly Operand[]): Edge {
    return { from: this.label, values };
  }

  /** Writes phis for the values of `first`. */
  merge(first: Edge): Merge {
    const start = this.lines.length;
    const merged = first.values.map(({ type, name }) =>
      this.value(type, `phi ${spellType(type)} [ ${name}, %${first.from} ]`),
    );
    const add = ({ from, values }: Edge): void => {
      for (const [i, { name }] of values.entries()) this.lines[start + i] += `, [ ${name}, %${from} ]`;
    };
    return { merged, add };
  }
}

// An `instruction` is an opcode with its flags, such as `add nsw` or `icmp slt`.

export const shapedLike = (type: Type, element: Type): Type =>
  type instanceof VectorType ? type.withElement(element) : element;

export const unary = (w: IrWriter, instruction: string, source: Operand): Operand =>
  w.value(source.type, `${instruction} ${source}`);

export const binary = (w: IrWriter, instruction: string, a: Operand, b: Operand): Operand =>
  w.value(a.type, `${instruction} ${a}, ${b.name}`);

export const compare = (w: IrWriter, instruction: string, a: Operand, b: Operand): Operand =>
  w.value(shapedLike(a.type, i1), `${instruction} ${a}, ${b.name}`);

export const select = (w: IrWriter, condition: Operand, a: Operand, b: Operand, instruction = "select"): Operand =>
  w.value(a.type, `${instruction} ${condition}, ${a}, ${b}`);

export const cast = (w: IrWriter, instruction: string, source: Operand, type: Type): Operand =>
  w.value(type, `${instruction} ${source} to ${spellType(type)}`);

export const int32 = (number: number): Operand => new Operand(i32, String(number));

export const extractLane = (w: IrWriter, source: Operand, lane: Operand): Operand =>
  w.value(elementOf(source.type), `extractelement ${source}, ${lane}`);

export const insertLane = (w: IrWriter, whole: Operand, element: Operand, lane: Operand): Operand =>
  w.value(whole.type, `insertelement ${whole}, ${element}, ${lane}`);

/** The lane -1 is poison. */
export function shuffle(w: IrWriter, source: Operand, lanes: readonly number[], second: Operand = source): Operand {
  const { element, scalable } = source.type as VectorType;
  const type = VectorType.get([lanes.length], element, scalable);
  const picks = lanes.every((lane) => lane === 0)
    ? "zeroinitializer"
    : `<${lanes.map((lane) => `i32 ${lane < 0 ? "poison" : lane}`).join(", ")}>`;
  return w.value(type, `shufflevector ${source}, ${second}, ${new Operand(type.withElement(i32), picks)}`);
}

/** Declares the function `name`, and calls it. */
export function call(w: IrWriter, name: string, args: readonly Operand[], type: Type, instruction = "call"): Operand {
  const callee = `${spellType(type)} @${name}`;
  w.declare(`${callee}(${args.map((arg) => spellType(arg.type)).join(", ")})`);
  return w.value(type, `${instruction} ${callee}(${args.join(", ")})`);
}

/** The name of the version of an intrinsic for these types. */
export const intrinsicName = (name: string, overloads: readonly Type[]): string =>
  ["llvm", name, ...overloads.map(mangled)].join(".");
