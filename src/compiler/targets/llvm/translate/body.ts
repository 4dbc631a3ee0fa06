import {
  type Block,
  type Operation,
  postOrder,
  type Region,
  required,
  type Target,
  targetsOf,
  type Value,
} from "../../../../dialects/kit.ts";
import * as llvm from "../../../../dialects/llvm/ops.ts";
import { Operand } from "../writer/spelling.ts";
import { type Edge, IrWriter, type Merge } from "../writer/writer.ts";
import { constantOf } from "./constants.ts";
import { writeInstruction } from "./instructions.ts";
import { refuseUnlowered } from "./refusal.ts";

/** Writes the body of an `llvm.func`. The arguments of its blocks become phis. */
export class BodyWriter extends IrWriter {
  readonly parameters: readonly Operand[];
  private readonly operands = new Map<Value, Operand>();
  private readonly labels = new Map<Block, string>();
  /** The ways into each block that is still to be written. */
  private readonly edges = new Map<Block, Edge[]>();
  private readonly merges = new Map<Block, Merge>();
  /** Blocks of one jump, which are written after the terminator that needs them. */
  private detours: { readonly label: string; readonly target: Target }[] = [];

  constructor(
    private readonly region: Region,
    declarations: Set<string>,
  ) {
    super(declarations);
    this.parameters = region.body.arguments.map(({ type }) => new Operand(type, this.freshName()));
  }

  private readonly get = (value: Value): Operand => required(this.operands.get(value), "operand");

  private labelOf(block: Block): string {
    const label = this.labels.get(block) ?? this.freshLabel();
    this.labels.set(block, label);
    return label;
  }

  /** Records a jump from the current block, and gives the text for where it goes. */
  private jumpTo({ block, args }: Target): string {
    const edge = this.edge(args.map(this.get));
    const merge = this.merges.get(block);
    if (merge) merge.add(edge);
    else if (!this.edges.get(block)?.push(edge)) this.edges.set(block, [edge]);
    return `label %${this.labelOf(block)}`;
  }

  /** A phi tells its edges apart by the block that they come from, so a second one to a block takes a detour. */
  private jumpsOf(terminator: Operation): string[] {
    const seen = new Set<Block>();
    return targetsOf(terminator).map((target) => {
      const isRepeat = seen.has(target.block) && target.args.length > 0;
      seen.add(target.block);
      if (!isRepeat) return this.jumpTo(target);
      const label = this.freshLabel();
      this.detours.push({ label, target });
      return `label %${label}`;
    });
  }

  private spellTerminator(op: Operation): string {
    const [first] = op.operands.slice(0, 1).map(this.get);
    if (op.def === llvm.Return) return `ret ${first ?? "void"}`;
    if (op.def === llvm.Unreachable) return "unreachable";
    if (op.def === llvm.Br) return `br ${this.jumpsOf(op)}`;
    if (op.def === llvm.CondBr) return `br ${[first, ...this.jumpsOf(op)].join(", ")}`;
    const cases = llvm.switchCases(llvm.Switch.match(op) ?? refuseUnlowered(op));
    const [fallback, ...jumps] = this.jumpsOf(op);
    const rows = cases.map(({ value }, i) => `    ${new Operand(first.type, String(value))}, ${jumps[i]}\n`);
    return `switch ${first}, ${fallback} [\n${rows.join("")}  ]`;
  }

  private enter(block: Block): readonly Operand[] {
    if (block === this.region.body) return this.parameters;
    this.begin(this.labelOf(block));
    const [first, ...others] = required(this.edges.get(block), "edge");
    const merge = this.merge(first);
    others.forEach(merge.add);
    this.merges.set(block, merge);
    return merge.merged;
  }

  private writeBlock(block: Block): void {
    for (const [i, operand] of this.enter(block).entries()) this.operands.set(block.arguments[i], operand);
    for (let op = block.first; op?.next; op = op.next) {
      const value = op.def.dialect === "llvm" && op.ask("constantValue");
      const result = value ? constantOf(value, op.result.type, op) : writeInstruction(this, op, this.get);
      if (op.resultCount > 0) this.operands.set(op.result, result);
    }
    this.line(this.spellTerminator(block.terminator));
    for (const { label, target } of this.detours.splice(0)) {
      this.begin(label);
      this.line(`br ${this.jumpTo(target)}`);
    }
  }

  /** The blocks that control reaches, in their own order. Each is written after those that dominate it. */
  write(): string {
    const spans = new Map<Block, readonly [number, number]>();
    for (const block of postOrder(this.region).reverse()) {
      const start = this.lines.length;
      this.writeBlock(block);
      spans.set(block, [start, this.lines.length]);
    }
    return this.region.blocks.flatMap((block) => this.lines.slice(...(spans.get(block) ?? [0, 0]))).join("\n");
  }
}

/** Gives values and blocks LLVM's numbers, which count up through the text from the arguments on. */
export function numbered(text: string, parameters: readonly Operand[]): string {
  const defined = Array.from(text.matchAll(/^(?:(b\d+):| {2}%(v\d+) =)/gm), ([, label, value]) => label ?? value);
  const names = [...parameters.map(({ name }) => name.slice(1)), "entry", ...defined];
  const numbers = new Map(names.map((name, i) => [name, i]));
  return text.replace(/"[^"]*"|%(v\d+|b\d+|entry)|^(b\d+):/gm, (whole, used, label) =>
    used ? `%${numbers.get(used)}` : label ? `\n${numbers.get(label)}:` : whole,
  );
}
