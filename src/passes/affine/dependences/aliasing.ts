import {
  ArrayAttr,
  DictionaryAttr,
  dominates,
  lookupSymbol,
  type Operation,
  symbolReferences,
  type Value,
} from "../../../dialects/kit.ts";
import { Alloc, Alloca, GetGlobal } from "../../../dialects/memref/ops.ts";
import { append } from "../../../ir/groups.ts";
import { isBuffer, underlying, viewedBy } from "../../buffers/aliasing.ts";

/** What a call or a print may touch apart from its operands: globals, and the output. */
export const WORLD = "world";
export type Memory = Value | typeof WORLD;

export const isAllocation = ({ definingOp }: Value): boolean => definingOp?.def === Alloc || definingOp?.def === Alloca;

const isArgument = ({ definingOp, block }: Value): boolean =>
  !definingOp && block?.isEntry === true && block.parentOp?.def.spec.callableBody !== undefined;

function isMarkedNoAlias({ block, index }: Value): boolean {
  const all = block?.parentOp?.attribute("arg_attrs");
  const own = all instanceof ArrayAttr ? all.items[index] : undefined;
  return own instanceof DictionaryAttr && own.get("llvm.noalias") !== undefined;
}

/** Whether `buffer` may come to be known by a value that is no view of it. */
function escapes(buffer: Value): boolean {
  return buffer.users.some((user) => {
    const views = user.results.filter((result) => viewedBy(result) === buffer);
    if (views.length > 0) return views.some(escapes);
    if (user.name === "func.return") return false;
    return user.results.some(isBuffer) || !user.ask("effects")?.some(({ on }) => on === buffer);
  });
}

/** What the buffers that a function is given may overlap, going by its callers. */
interface Overlaps {
  /** The function's type when the callers were looked at. */
  readonly type: unknown;
  eachOther: boolean;
  globals: boolean;
}

const overlaps = new WeakMap<Operation, Overlaps>();

/** Looks at the whole module at once, so that a pass over its functions takes linear time. */
function surveyCallers(module: Operation): void {
  const references = new Map<Operation | undefined, Operation[]>();
  module.walk((op) => {
    if (op.def.spec.callableBody)
      overlaps.set(op, { type: op.attribute("function_type"), eachOther: false, globals: false });
    if (op.def.spec.call || op.name === "func.constant")
      append(
        references,
        op.findParent((parent) => parent.def.spec.callableBody !== undefined),
        op,
      );
  });
  const aliasing = new Aliasing("apart");
  const pending = [...references.values()].flat();
  for (let op = pending.pop(); op; op = pending.pop()) {
    const [name] = symbolReferences(op);
    const callee = name && lookupSymbol(op, name);
    const known = callee && overlaps.get(callee);
    if (!known) continue;
    // A function whose address is taken may be given anything.
    const buffers = op.ask("call")?.args.filter(isBuffer);
    const eachOther = buffers?.some((a, i) => buffers.slice(i + 1).some((b) => aliasing.mayAlias(a, b))) ?? true;
    const globals = buffers?.some((a) => !isAllocation(underlying(a)) && aliasing.mayAlias(a, WORLD)) ?? true;
    if ((eachOther && !known.eachOther) || (globals && !known.globals))
      for (const inner of references.get(callee) ?? []) pending.push(inner);
    known.eachOther ||= eachOther;
    known.globals ||= globals;
  }
}

function overlapsOf(fn: Operation): Overlaps | undefined {
  if (overlaps.get(fn)?.type !== fn.attribute("function_type")) surveyCallers(fn.parentOp ?? fn);
  return overlaps.get(fn);
}

/** Which buffers may share memory. It sees through views and casts. */
export class Aliasing {
  private readonly escaping = new Map<Value, boolean>();

  /**
   * With "apart", a function's arguments overlap neither each other nor a global, unless a call in the module passes
   * it buffers that may. No loop nest over arguments could be reordered otherwise.
   */
  constructor(private readonly argumentsAre: "apart" | "unknown") {}

  mayAlias(first: Memory, second: Memory): boolean {
    if (first === second) return true;
    const a = first === WORLD ? first : underlying(first);
    const b = second === WORLD ? second : underlying(second);
    return a === b || !(this.isApartFrom(a, b) || this.isApartFrom(b, a));
  }

  private isApartFrom(own: Memory, other: Memory): boolean {
    if (own === WORLD) return false;
    if (isAllocation(own)) return this.isAllocationApartFrom(own, other);
    const global = GetGlobal.match(own.definingOp)?.name;
    const otherOp = other === WORLD ? undefined : other.definingOp;
    if (global !== undefined) return global !== (GetGlobal.match(otherOp)?.name ?? global);
    if (own.definingOp?.name === "memref.distinct_objects") return own.definingOp === otherOp;
    const fn = isArgument(own) ? own.block?.parentOp : undefined;
    if (!fn || !(other === WORLD || isArgument(other) || otherOp?.def === GetGlobal)) return false;
    if (isMarkedNoAlias(own)) return true;
    return this.argumentsAre === "apart" && !overlapsOf(fn)?.[other === WORLD || otherOp ? "globals" : "eachOther"];
  }

  private isAllocationApartFrom(own: Value, other: Memory): boolean {
    if (other === WORLD) return !this.escapes(own);
    const isOlder = own.definingOp !== undefined && dominates(other, own.definingOp);
    return isAllocation(other) || isOlder || other.definingOp?.def === GetGlobal || !this.escapes(own);
  }

  private escapes(allocation: Value): boolean {
    const known = this.escaping.get(allocation) ?? escapes(allocation);
    this.escaping.set(allocation, known);
    return known;
  }
}
