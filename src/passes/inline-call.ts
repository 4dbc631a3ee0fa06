import { Branch } from "../dialects/cf/ops.ts";
import {
  type Block,
  Builder,
  CallSiteLocation,
  Cloner,
  isGraphRegion,
  type Operation,
  type Region,
  type Rewriter,
  required,
  sameItems,
  toDiagnostic,
  typesOf,
} from "../dialects/kit.ts";

const bodyOf = (callee: Operation): Region => required(callee.ask("callableBody"), "callable body");
const isStraightLine = (body: Region): boolean => body.hasOneBlock && body.body.terminator.has("returnLike");

function allowsBranches(region: Region): boolean {
  const owner = required(region.parentOp, "owner");
  const slots = owner.def.regionSlots;
  const kind = (slots[owner.regions.indexOf(region)] ?? slots.at(-1))?.[1];
  return kind?.startsWith("any") === true && !owner.has("singleBlock") && !isGraphRegion(region);
}

/** Nothing is known of an unregistered op, and some others are tied to their parent. */
function isMovable(body: Region): boolean {
  let isFree = true;
  body.walk((op) => {
    const isTied = op.block?.region === body && op.def.spec.parents !== undefined && !op.has("returnLike");
    if (isTied || !op.def.isRegistered) isFree = false;
  });
  return isFree;
}

function canInline(call: Operation, callee: Operation): boolean {
  const body = bodyOf(callee);
  const tableOf = (op: Operation): Operation | undefined => op.findParent((parent) => parent.has("symbolTable"));
  return (
    !call.attribute("no_inline") &&
    !callee.attribute("no_inline") &&
    !call.has("terminator") &&
    !callee.contains(call) &&
    tableOf(call) === tableOf(callee) &&
    sameItems(typesOf(call.ask("call")?.args ?? []), typesOf(body.body.arguments)) &&
    (isStraightLine(body) || allowsBranches(required(call.block?.region, "region"))) &&
    isMovable(body)
  );
}

/** A copy of `body` whose locations say that `call` called it, and the ops in that copy. */
function copyForCall(body: Region, call: Operation): { copy: Region; ops: Operation[] } {
  const copy = new Cloner().cloneRegion(body);
  const ops: Operation[] = [];
  const relocateArguments = ({ blocks }: Region): void => {
    for (const block of blocks)
      for (const argument of block.arguments)
        argument.ownLocation = new CallSiteLocation(argument.location, call.location);
  };
  relocateArguments(copy);
  copy.walk((op) => {
    ops.push(op);
    op.location = new CallSiteLocation(op.location, call.location);
    op.regions.forEach(relocateArguments);
  });
  return { copy, ops };
}

function replaceCall(call: Operation, copy: Region): void {
  const block: Block = required(call.block, "block");
  const { args } = required(call.ask("call"), "call");
  const entry = copy.body;
  if (isStraightLine(copy)) {
    const { terminator } = entry;
    entry.inlineInto(block, call, args);
    call.replaceWith(terminator.operands);
    terminator.erase();
    return;
  }
  const rest = block.splitBefore(call.next);
  call.replaceWith(call.results.map(({ type }) => rest.addArgument(type, call.location)));
  for (const { terminator } of copy.blocks) {
    if (!terminator.has("returnLike")) continue;
    Builder.before(terminator).create(Branch, { dest: rest, destOperands: terminator.operands });
    terminator.erase();
  }
  entry.inlineInto(block, undefined, args);
  block.region?.takeBlocks(copy, rest);
}

/** Whether `op` breaks a rule about distant IR, as an affine op does whose symbol is now defined inside a loop. */
function isOutOfScope(op: Operation): boolean {
  return !op.isErased && toDiagnostic(op, op.def.spec.verifyScope?.(op.def.view(op))) !== undefined;
}

/** Replaces `call` by the body of `callee`, and gives the new ops. Gives nothing if that would not be valid. */
export function inlineCall(call: Operation, callee: Operation, rewriter: Rewriter): Operation[] | undefined {
  if (!canInline(call, callee)) return undefined;
  let inlined: Operation[] = [];
  const journal = rewriter.apply("inline-call", call, () => {
    const { copy, ops } = copyForCall(bodyOf(callee), call);
    inlined = ops;
    replaceCall(call, copy);
  });
  if (journal && !inlined.some(isOutOfScope)) return inlined;
  journal?.undo();
  return undefined;
}
