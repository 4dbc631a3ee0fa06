import * as arith from "../../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  Builder,
  Cloner,
  DenseElementsAttr,
  i64,
  MemRefType,
  type Operation,
  type Rewriter,
  rankedMemRef,
  TensorType,
  type Value,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { Symbols } from "../../../ir/symbol-names.ts";
import { type Retyping, retype } from "../../retyping/retype.ts";
import { all, binary, compare, ensure } from "../../single-ops.ts";
import { onlyPassesBuffers } from "./descriptors.ts";

// Freed memory is used again, so a use after a `memref.dealloc` would reach another buffer. Where the code does not
// plainly rule that out, a buffer travels with a lease: a cell, and the ticket that is in that cell until it is freed.

const CELL = MemRefType.get([], i64);
/** Odd, so that no ticket comes twice, and large, so that tickets look like no data that may take a cell's place. */
const TICKET_STEP = 0x61c8864680b583ebn;
const ACCESSES: readonly AnyOpDef[] = [
  memref.Load,
  memref.Store,
  memref.Dealloc,
  vector.TransferRead,
  vector.TransferWrite,
];

const isBuffer = ({ type }: Pick<Value, "type">): boolean => type instanceof MemRefType;

/** The loads, stores and deallocs of an allocation and its views, unless it goes where they cannot all be seen. */
function accessesOf(allocation: Operation): Operation[] | undefined {
  const accesses: Operation[] = [];
  const aliases = [allocation.result];
  for (const alias of aliases)
    for (const user of alias.users) {
      if (onlyPassesBuffers(user)) return undefined;
      if (ACCESSES.includes(user.def)) accesses.push(user);
      aliases.push(...user.results.filter(isBuffer));
    }
  return accesses;
}

/** Whether `accesses` free `allocation` at most once, and after all the others. */
function endsWithDealloc({ block }: Operation, accesses: readonly Operation[]): boolean {
  const [dealloc, ...others] = accesses.filter(({ def }) => def === memref.Dealloc);
  if (!dealloc || others.length > 0) return !dealloc;
  let last = dealloc;
  while (last.block !== block && last.parentOp?.def === scf.If) last = last.parentOp;
  const isEarlier = (op: Operation): boolean =>
    (op.block === block ? op : op.findParent((parent) => parent.block === block))?.isBefore(last) ?? false;
  return last.block === block && accesses.every((op) => op === dealloc || isEarlier(op));
}

/** The allocations that are plainly never used once freed, with their accesses. */
function findSafeOps(module: Operation): { safe: Set<Operation>; hasOtherDeallocs: boolean } {
  const safe = new Set<Operation>();
  let hasOtherDeallocs = false;
  module.walk((op) => {
    const accesses = op.def === memref.Alloc ? accessesOf(op) : undefined;
    if (accesses && endsWithDealloc(op, accesses)) for (const each of [op, ...accesses]) safe.add(each);
    hasOtherDeallocs ||= op.def === memref.Dealloc && !safe.has(op);
  });
  return { safe, hasOtherDeallocs };
}

const read = (b: Builder, cell: Value): Value => b.create(memref.Load, { memref: cell.as(rankedMemRef), indices: [] });

function write(b: Builder, cell: Value, value: Value): void {
  b.create(memref.Store, { memref: cell.as(rankedMemRef), indices: [], value });
}

/** `counter` holds the last ticket. `permanent` holds 0, which is the ticket of what must not be freed. */
function leases(safe: ReadonlySet<Operation>, counter: string, permanent: string): Retyping {
  const newLease = (b: Builder): Value[] => {
    const last = b.create(memref.GetGlobal, { name: counter, result: CELL });
    const ticket = binary(b, arith.AddI, read(b, last), TICKET_STEP);
    const cell = b.create(memref.Alloc, { dynamicSizes: [], memref: CELL });
    for (const target of [last, cell]) write(b, target, ticket);
    return [cell, ticket];
  };
  const check = (b: Builder, { def }: Operation, [cell, ticket]: readonly Value[]): void => {
    const isLive = compare(b, "eq", read(b, cell), ticket);
    if (def !== memref.Dealloc) {
      ensure(b, isLive, "a buffer is used after its dealloc");
      return;
    }
    ensure(b, all(b, isLive, compare(b, "ne", ticket, 0)), "a buffer is freed twice, or was not made by an alloc");
    write(b, cell, arith.constant(b, i64, 0));
    b.create(memref.Dealloc, { memref: cell.as(rankedMemRef) });
  };
  return {
    name: "lease-buffers",
    convert: (type) => (isBuffer({ type }) ? [type, CELL, i64] : [type]),
    rebuild(b, op, operands): Value[] | undefined {
      if (onlyPassesBuffers(op) || ![...op.operands, ...op.results].some(isBuffer)) return undefined;
      const rest = [...operands];
      const groups = op.operands.map((operand) => rest.splice(0, isBuffer(operand) ? 3 : 1));
      const given = groups.find(({ length }) => length > 1)?.slice(1);
      if (given && ACCESSES.includes(op.def) && !safe.has(op)) check(b, op, given);
      const leaseOf = (): Value[] =>
        given ??
        (op.def === memref.Alloc && !safe.has(op)
          ? newLease(b)
          : [b.create(memref.GetGlobal, { name: permanent, result: CELL }), arith.constant(b, i64, 0)]);
      const firsts = groups.map(([first]) => first);
      const { results } = b.clone(op, new Cloner().map(op.operands, firsts));
      return results.flatMap((result) => (isBuffer(result) ? [result, ...leaseOf()] : [result]));
    },
  };
}

/** Makes it an error at run time to use a buffer after its dealloc. Only loads, stores and transfers may read and write buffers. */
export function checkLifetimes(module: Operation, rewriter: Rewriter): void {
  const { safe, hasOtherDeallocs } = findSafeOps(module);
  if (!hasOtherDeallocs) return;
  const symbols = new Symbols(module);
  const { body } = module.regions[0];
  const [counter, permanent] = ["last_ticket", "permanent_lease"].map((name) => symbols.freshName(name));
  const initial_value = DenseElementsAttr.get(TensorType.get([], i64), [0n]);
  for (const sym_name of [counter, permanent])
    new Builder(body, body.first).create(memref.Global, {
      sym_name,
      sym_visibility: "private",
      type: CELL,
      initial_value,
    });
  retype(module, rewriter, leases(safe, counter, permanent));
}
