import { Clone, Dealloc } from "../../dialects/bufferization/ops.ts";
import { Branch } from "../../dialects/cf/ops.ts";
import { Call, Func } from "../../dialects/func/ops.ts";
import {
  anyMemRef,
  Block,
  Builder,
  bool,
  booleanOption,
  DenseArrayAttr,
  DictionaryAttr,
  definePass,
  FunctionType,
  i1,
  i32,
  isPoison,
  isReachable,
  lookupSymbol,
  MemRefType,
  type Operation,
  plainError,
  type Region,
  required,
  SEGMENT_SIZES,
  symbolVisibility,
  type Target,
  targetsOf,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { buildIf } from "../../dialects/scf/builders.ts";
import { lazyBool } from "../../dialects/shared/conditions.ts";
import { withResultTypes } from "../../dialects/shared/region-edits.ts";
import { entryOf, refuseIf } from "../bufferize/tensors.ts";
import { usersOfSymbols } from "../symbol-dce.ts";
import { allocates, isBuffer } from "./aliasing.ts";
import { returnedArguments, useArguments } from "./drop-results.ts";
import { callLendingCopies } from "./lending.ts";
import { liveBuffers } from "./liveness.ts";

// Each block frees the buffers that it owns, but for those that it hands on. An `i1` goes with each of those, and says
// whether the receiver now owns it.

/** The buffers that a block may own, and when. */
type Owned = Map<Value, Value | true>;

/** The allocation behind `buffer`, which is what can be freed. */
function baseOf(b: Builder, buffer: Value): Value {
  const { type } = buffer.as(anyMemRef);
  if (buffer.definingOp?.def === memref.Alloc) return buffer;
  if (buffer.is(memref.stridedMemRef)) return b.createOp(memref.ExtractStridedMetadata, { source: buffer }).base_buffer;
  if (type instanceof MemRefType) return buffer;
  const result = MemRefType.get([], type.element, undefined, type.memorySpace);
  const statics = { static_offsets: [0], static_sizes: [], static_strides: [] };
  return b.create(memref.ReinterpretCast, { source: buffer.as(anyMemRef), ...statics, result });
}

/** Frees what is owned and not `kept`. Gives, for each kept buffer, whether it is owned. */
function release(b: Builder, owned: Owned, kept: readonly Value[]): readonly Value[] {
  if (owned.size === 0) return kept.map(lazyBool(b, false));
  const yes = lazyBool(b, true);
  return b.create(Dealloc, {
    conditions: [...owned.values()].map((condition) => (condition === true ? yes() : condition).as(bool)),
    memrefs: [...owned.keys()].map((buffer) => baseOf(b, buffer).as(anyMemRef)),
    retained: kept.map((buffer) => buffer.as(anyMemRef)),
  });
}

function appendOperands(op: Operation, values: readonly Value[]): void {
  if (values.length === 0) return;
  const sizes = op.def.segmentSizes(op);
  op.setOperands([...op.operands, ...values]);
  if (sizes)
    op.setAttribute(
      SEGMENT_SIZES,
      DenseArrayAttr.ofIntegers(i32, sizes.with(-1, sizes[sizes.length - 1] + values.length)),
    );
}

/** A caller owns what it gets, so a buffer that the function does not own is cloned. */
function leaveFunction(exit: Operation, owned: Owned): void {
  const b = Builder.before(exit);
  const returned = exit.uses.filter(({ value }) => isBuffer(value));
  const flags = release(
    b,
    owned,
    returned.map(({ value }) => value),
  );
  for (const [i, use] of returned.entries()) {
    const input = use.value.as(anyMemRef);
    if (owned.get(input) === true) continue;
    const clone = (inner: Builder): Value[] => [inner.create(Clone, { input, output: input.type })];
    use.set(owned.size === 0 ? clone(b)[0] : buildIf(b, flags[i].as(bool), () => [input], clone)[0]);
  }
}

/** With several successors, each edge gets a block of its own, in which to free what that successor does not need. */
function leaveByBranch(branch: Operation, owned: Owned, live: ReadonlyMap<Block, ReadonlySet<Value>>): void {
  const retarget = branch.ask("retarget");
  refuseIf(branch, !retarget && "cannot hand on the ownership of buffers, since it is not a known branch");
  const targets = targetsOf(branch).map(({ block, args }): Target => {
    const kept = [...args.filter(isBuffer), ...(live.get(block) ?? [])];
    if (owned.size === 0 || branch.successors.length === 1)
      return { block, args: [...args, ...release(Builder.before(branch), owned, kept)] };
    const edge = new Block();
    block.region?.insert(edge, branch.block?.next);
    const b = Builder.before(branch).atEnd(edge);
    b.create(Branch, { dest: block, destOperands: [...args, ...release(b, owned, kept)] });
    return { block: edge, args: [] };
  });
  retarget?.(targets);
}

class FunctionOwnership {
  private readonly owned = new Map<Block, Owned>();

  /** `lenders` are the functions that give a flag with each buffer, and the calls of them. */
  constructor(
    private readonly fn: Operation,
    private readonly lenders: ReadonlySet<Operation>,
  ) {}

  private ownedBy(block: Block): Owned {
    return entryOf(this.owned, block, () => new Map());
  }

  /** Gives `block` a flag for each of `buffers`. */
  private receive(block: Block, buffers: readonly Value[]): void {
    for (const buffer of buffers) this.ownedBy(block).set(buffer, block.addArgument(i1, buffer.location));
  }

  /** First all that hands buffers on gets its flags, since that replaces ops. Then the blocks free what they own. */
  visitRegion(region: Region, exits: ReadonlySet<Operation>): void {
    const blocks = region.blocks;
    for (const block of blocks) for (const op of block.ops) this.visitOp(op, block);
    const live = liveBuffers(region);
    for (const block of blocks.slice(1))
      this.receive(block, [...block.arguments.filter(isBuffer), ...(live.get(block) ?? [])]);
    const reachable = new Set(blocks.filter(isReachable));
    for (const block of blocks) {
      const { last } = block;
      const owned = reachable.has(block) ? this.ownedBy(block) : new Map();
      if (!last) continue;
      const passed = last.operands.filter(isBuffer);
      if (last.successors.length > 0) leaveByBranch(last, owned, live);
      else if (region.parentOp === this.fn && !this.lenders.has(this.fn)) leaveFunction(last, owned);
      else if (region.parentOp === this.fn || exits.has(last))
        appendOperands(last, release(Builder.before(last), owned, passed));
      else if (owned.size > 0) {
        refuseIf(last, (passed.length > 0 || !last.has("terminator")) && "cannot hand on the ownership of buffers");
        release(Builder.before(last), owned, []);
      }
    }
  }

  private visitOp(op: Operation, block: Block): void {
    const frees =
      op.def === Dealloc || op.def === memref.Realloc || op.ask("effects")?.some(({ kind }) => kind === "free");
    refuseIf(op, frees && plainError(op, "memory free side-effect on MemRef value not supported!"));
    refuseIf(op, op.results.some((result) => isBuffer(result) && isPoison(result)) && "cannot be owned or freed");
    if (op.def === Call && this.lenders.has(op)) this.receiveFlagsFrom(op, block);
    else if (allocates(op)) for (const result of op.results.filter(isBuffer)) this.ownedBy(block).set(result, true);
    if (op.regions.length === 0 || op.def.spec.callableBody) return;

    const flow = (op.ask("regionFlow") ?? []).filter(({ targets }) => targets.some(isBuffer));
    const exits = new Set(flow.map(({ from }) => from));
    const inits = flow.find(({ from }) => from === op)?.sources.filter(({ value }) => isBuffer(value)) ?? [];
    appendOperands(op, inits.map(lazyBool(Builder.before(op), false)));
    for (const region of op.regions) {
      if (flow.some(({ to }) => to === region)) this.receive(region.body, region.body.arguments.filter(isBuffer));
      this.visitRegion(region, exits);
    }
    if (flow.length > 0) this.receiveFlagsFrom(op, block);
  }

  /** Gives `op` one more result for each of its buffers, which says whether `block` owns that. */
  private receiveFlagsFrom(op: Operation, block: Block): void {
    const buffers = op.results.filter(isBuffer);
    if (buffers.length === 0) return;
    const { results } = withResultTypes(Builder.before(op), op, [...typesOf(op.results), ...buffers.map(() => i1)]);
    for (const [i, { index }] of buffers.entries())
      this.ownedBy(block).set(results[index], results[op.resultCount + i]);
    op.replaceWith(results.slice(0, op.resultCount));
  }
}

function hasBuffers(fn: Operation): boolean {
  let isFound = false;
  fn.walk((op) => {
    isFound ||= op.results.some(isBuffer) || op.operands.some(isBuffer);
  });
  return isFound;
}

function functionsWithBuffers(root: Operation): Operation[] {
  const functions: Operation[] = [];
  root.walkPostOrder((op) => {
    if (op.def.spec.callableBody && hasBuffers(op)) functions.push(op);
  });
  return functions;
}

/** Those of `functions` that are private and only called by name, with their calls. */
function lendersAmong(functions: readonly Operation[], root: Operation): Set<Operation> {
  if (functions.length === 0) return new Set();
  const users = usersOfSymbols(root);
  return new Set(
    functions.flatMap((fn) => {
      const calls = users.get(fn) ?? [];
      const isInternal = fn.def === Func && fn !== root && symbolVisibility(fn) === "private";
      return isInternal && calls.every(({ def }) => def === Call) ? [fn, ...calls] : [];
    }),
  );
}

function declareFlags(fn: Operation): void {
  const { function_type, res_attrs } = Func.view(fn);
  const flags = function_type.results.filter((type) => anyMemRef.test(type)).map(() => i1);
  Func.update(fn, {
    function_type: FunctionType.get(function_type.inputs, [...function_type.results, ...flags]),
    res_attrs: res_attrs && [...res_attrs, ...flags.map(() => DictionaryAttr.empty)],
  });
}

export const ownershipOptions = {
  "private-function-dynamic-ownership": booleanOption(
    false,
    "Let a private function return a flag with each buffer, in place of cloning one that it does not own",
  ),
};

export const ownershipBasedDeallocation = definePass({
  name: "ownership-based-buffer-deallocation",
  summary: "Frees each heap buffer at the end of the block that owns it. A function's caller owns its results",
  requires: ["arith", "bufferization", "cf", "memref", "scf"],
  options: ownershipOptions,
  run(root, rewriter, options) {
    // Such a result is about to become a clone, and a write to it would no longer reach the argument.
    root.walkPostOrder((op) => {
      const name = Call.match(op)?.callee;
      const callee = name !== undefined && op.results.some(isBuffer) && lookupSymbol(op, name);
      const sameAs = callee ? returnedArguments(callee) : [];
      if (sameAs.some((argument, i) => argument !== undefined && op.resultAt(i).isUsed))
        rewriter.apply("use-returned-arguments", op, () => useArguments(op, sameAs));
    });
    const chosen = options["private-function-dynamic-ownership"] ? functionsWithBuffers(root) : [];
    const copies = callLendingCopies(root, rewriter, lendersAmong(chosen, root));
    const lenders = lendersAmong([...chosen, ...copies], root);
    const functions = functionsWithBuffers(root);
    if (functions.length === 0) return;
    // It is one rewrite, since callers and callees must agree on who owns a result.
    rewriter.apply("free-owned-buffers", root, () => {
      for (const fn of functions) {
        new FunctionOwnership(fn, lenders).visitRegion(required(fn.ask("callableBody"), "body"), new Set());
        if (lenders.has(fn)) declareFlags(fn);
      }
    });
  },
});
