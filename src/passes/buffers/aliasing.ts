import { anyMemRef, i1, isEffectFree, type Operation, targetsOf, type Value } from "../../dialects/kit.ts";
import { Alloc, Alloca, GetGlobal } from "../../dialects/memref/ops.ts";

export const isBuffer = ({ type }: Value): boolean => anyMemRef.test(type);

/** Whether the buffer results of `op` are on the heap and become its block's to free. A callee gives up what it returns. */
export function allocates(op: Operation): boolean {
  return op.def === Alloc || op.name === "bufferization.clone" || op.def.spec.call !== undefined;
}

/** The buffer that `value` is a view or cast of. */
export function viewedBy({ definingOp: op }: Value): Value | undefined {
  if (op?.def.dialect !== "memref" || op.regions.length > 0 || op.resultCount === 0 || !isEffectFree(op))
    return undefined;
  return op.name === "memref.distinct_objects" ? undefined : op.operands.find(isBuffer);
}

/** The buffer behind all views and casts. */
export function underlying(value: Value): Value {
  let buffer = value;
  for (let next = viewedBy(buffer); next; next = viewedBy(buffer)) buffer = next;
  return buffer;
}

/** False only if one is a new allocation, and the other is another one, a global or an argument of the function. */
export function mayAlias(a: Value, b: Value): boolean {
  const roots = [a, b].map(underlying);
  const isFresh = ({ definingOp: op }: Value): boolean => op?.def === Alloc || op?.def === Alloca;
  const isOlder = ({ definingOp, block }: Value): boolean =>
    definingOp ? definingOp.def === GetGlobal : !!block?.isEntry && !!block.parentOp?.def.spec.callableBody;
  return roots[0] === roots[1] || !roots.some(isFresh) || !roots.every((root) => isFresh(root) || isOlder(root));
}

/** A call that ends in a flag may give a buffer that it does not own, under `private-function-dynamic-ownership`. */
const mayLend = (op: Operation): boolean => op.def.spec.call !== undefined && op.results.at(-1)?.type === i1;

type Member = Value | "outside" | "anything";

/** Splits the buffers of a function into classes, so that buffers of different classes never share an allocation. */
export class AliasClasses {
  private readonly parents = new Map<Member, Member>();

  constructor(root: Operation) {
    root.walk((op) => this.visit(op));
  }

  /** Nothing, if `value` may be any buffer at all. */
  classOf(value: Value): Member | undefined {
    const found = this.find(value);
    return found === this.find("anything") ? undefined : found;
  }

  /** Whether `value` may be an argument of the function or a global. */
  mayBeOutside(value: Value): boolean {
    return [undefined, this.find("outside")].includes(this.classOf(value));
  }

  private find(member: Member): Member {
    const path: Member[] = [];
    let top = member;
    for (let next = this.parents.get(top); next; next = this.parents.get(top)) {
      path.push(top);
      top = next;
    }
    for (const each of path) this.parents.set(each, top);
    return top;
  }

  private join(value: Value, other: Member): void {
    if (!isBuffer(value)) return;
    const first = this.find(value);
    const second = this.find(other);
    if (first !== second) this.parents.set(first, second);
  }

  private visit(op: Operation): void {
    const flow = op.ask("regionFlow");
    for (const { sources, targets } of flow ?? [])
      for (const [i, { value }] of sources.entries()) this.join(targets[i], value);
    for (const { block, args } of targetsOf(op))
      for (const [i, value] of args.entries()) this.join(block.arguments[i], value);
    if (flow) return;
    for (const { entry } of op.regions)
      for (const argument of entry?.arguments ?? [])
        this.join(argument, op.def.spec.callableBody ? "outside" : "anything");
    const results = op.results.filter(isBuffer);
    for (const result of results)
      if (mayLend(op)) this.join(result, "anything");
      else if (allocates(op) || op.def === Alloca) this.join(result, results[0]);
      else if (op.def === GetGlobal) this.join(result, "outside");
      else if (op.name === "arith.select") for (const choice of op.operands.slice(1)) this.join(result, choice);
      else this.join(result, viewedBy(result) ?? "anything");
  }
}
