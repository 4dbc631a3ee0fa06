import * as arith from "../dialects/arith/ops.ts";
import * as cf from "../dialects/cf/ops.ts";
import {
  type Block,
  Builder,
  bool,
  booleanOption,
  constantInt,
  DiagnosticError,
  definePass,
  IntegerType,
  i64,
  mayHoldBranches,
  type Operation,
  opError,
  producer,
  type Region,
  type Rewriter,
  type Rule,
  RuleSet,
  rule,
  sameItems,
  signlessInteger,
  signlessIntegerOrIndex,
  type Target,
  type Value,
  type ViewOf,
} from "../dialects/kit.ts";
import * as scf from "../dialects/scf/ops.ts";
import { replaceWithArguments, spliceExecuteRegion, spliceRegion, splitAt } from "../dialects/scf/to-branches.ts";

type ForView = ViewOf<typeof scf.For>;
const always = (): boolean => true;

/** Whether the step after the last iteration could wrap around. A 64-bit loop is taken not to, unless its bounds say so. */
function mayWrap({ op, lowerBound, upperBound, step, unsignedCmp }: ForView): boolean {
  const width = step.type instanceof IntegerType ? step.type.width : 64;
  const [upper, stride] = [constantInt(upperBound), constantInt(step)];
  if (stride === 1n || scf.forTripCount(op) === 0n) return false;
  const sum = producer(upperBound, arith.AddI);
  const span = sum?.lhs === lowerBound ? constantInt(sum.rhs) : undefined;
  const landsOnBound =
    span !== undefined && stride && BigInt.asUintN(width, span) % BigInt.asUintN(width, stride) === 0n;
  if (landsOnBound) return false;
  if (upper === undefined || stride === undefined) return width < 64;
  const read = (bits: bigint): bigint => (unsignedCmp ? BigInt.asUintN(width, bits) : BigInt.asIntN(width, bits));
  const furthest = read(upper) - 1n + read(stride);
  return read(furthest) !== furthest;
}

export function nextInductionValue(b: Builder, loop: ForView, current: Value): Value {
  const [lhs, { step, upperBound }] = [current.as(signlessIntegerOrIndex), loop];
  const next = b.create(arith.AddI, { lhs, rhs: step });
  if (!mayWrap(loop)) return next;
  const left = b.create(arith.SubI, { lhs: upperBound, rhs: lhs });
  const condition = b.create(arith.CmpI, { predicate: "ult", lhs: step, rhs: left });
  return b.create(arith.Select, { condition, true_value: next, false_value: upperBound });
}

/** for -> a header that tests the induction variable, and a body that steps it */
const lowerFor = rule("for-to-branches", scf.For, {
  match: always,
  rewrite(_, b, loop) {
    const { op, region, lowerBound, upperBound, initArgs, unsignedCmp } = loop;
    const [head, tail] = splitAt(op);
    const header = region.body;
    const body = header.splitBefore(header.first);
    const [inductionVar, ...carried] = header.arguments;
    const { terminator } = body;
    terminator.setOperands([
      nextInductionValue(Builder.before(terminator).located(op.location), loop, inductionVar),
      ...terminator.operands,
    ]);
    b.atEnd(body).create(cf.Branch, { dest: header, destOperands: terminator.operands });
    terminator.erase();
    tail.region?.takeBlocks(region, tail);
    b.atEnd(head).create(cf.Branch, { dest: header, destOperands: [lowerBound, ...initArgs] });
    const test = b.atEnd(header);
    const lhs = inductionVar.as(signlessIntegerOrIndex);
    const condition = test
      .create(arith.CmpI, { predicate: unsignedCmp ? "ult" : "slt", lhs, rhs: upperBound })
      .as(bool);
    test.create(cf.CondBranch, { condition, trueDest: body, falseDest: tail });
    op.replaceWith(carried);
  },
});

/** if -> a conditional branch to its regions, which meet again */
const lowerIf = rule("if-to-branches", scf.If, {
  match: always,
  rewrite(_, b, { op, condition }) {
    const [head, join] = splitAt(op);
    if (op.resultCount > 0) b.atEnd(join).create(cf.Branch, { dest: join.splitBefore(op) });
    const [trueDest, falseDest] = op.regions.map((region) => (region.isEmpty ? join : spliceRegion(region, join)));
    b.atEnd(head).create(cf.CondBranch, { condition, trueDest, falseDest });
    replaceWithArguments(op, join);
  },
});

function onlyForwards({ first, last, terminator, arguments: args }: Block): boolean {
  return first === last && sameItems<Value>(terminator.operands, args);
}

/** while -> its two regions as blocks, or only the first if the second just passes its arguments back */
const lowerWhile = rule("while-to-branches", scf.While, {
  match: always,
  rewrite(_, b, { op, inits, before, after }) {
    const [head, tail] = splitAt(op);
    const header = before.body;
    const { op: test, condition, args } = scf.Condition.view(header.terminator);
    const trueDest = onlyForwards(after.body) ? header : after.body;
    tail.region?.takeBlocks(before, tail);
    if (trueDest !== header) {
      const { terminator } = trueDest;
      Builder.before(terminator).create(cf.Branch, { dest: header, destOperands: terminator.operands });
      terminator.erase();
      tail.region?.takeBlocks(after, tail);
    }
    b.atEnd(head).create(cf.Branch, { dest: header, destOperands: inits });
    Builder.before(test).create(cf.CondBranch, { condition, trueDest, trueDestOperands: args, falseDest: tail });
    test.erase();
    op.replaceWith(args);
  },
});

/** execute_region -> its blocks */
const lowerExecuteRegion = rule("execute-region-to-branches", scf.ExecuteRegion, {
  match: always,
  rewrite: (_, b, { op }) => spliceExecuteRegion(b, op),
});

/** index_switch -> cf.switch on all 64 bits of the index */
const lowerIndexSwitch = rule("index-switch-to-branches", scf.IndexSwitch, {
  match: always,
  rewrite(_, b, { op, arg, caseRegions, defaultRegion }) {
    const [head, tail] = splitAt(op);
    const target = (region: Region): Target => ({ block: spliceRegion(region, tail), args: [] });
    const cases = scf.switchValues(op).map((value, i) => ({ value, ...target(caseRegions[i]) }));
    const flag = b.atEnd(head).create(arith.IndexCast, { in: arg, out: i64 }).as(signlessInteger);
    b.atEnd(head).create(cf.Switch, cf.switchFields(flag, target(defaultRegion), cases));
    replaceWithArguments(op, tail);
  },
});

/** parallel -> a nest of for, with the reductions carried along */
const lowerParallel = rule("parallel-to-loops", scf.Parallel, {
  match: always,
  build: (_, b, loop) =>
    scf.buildLoopNest(b, scf.parallelDimensions(loop), loop.initVals, (inner, indices, totals) =>
      scf.inlineReducing(inner, loop.region.body, indices, totals),
    ),
});

/** forall -> a nest of for, which carries the shared tensors */
const lowerForall = rule("forall-to-loops", scf.Forall, {
  match: always,
  build(_, b, loop) {
    const dimensions = scf.forallDimensions(loop);
    const [lowers, uppers, steps] = (["lower", "upper", "step"] as const).map((part) =>
      dimensions.map((dimension) => arith.indexValue(b, dimension[part])),
    );
    const ranges = lowers.map((lower, i) => ({ lower, upper: uppers[i], step: steps[i] }));
    return scf.buildLoopNest(b, ranges, loop.outputs, (inner, indices, shared) =>
      scf.inlineIteration(inner, loop, indices, shared),
    );
  },
});

const LOWERINGS = new RuleSet([
  lowerFor,
  lowerIf,
  lowerWhile,
  lowerExecuteRegion,
  lowerIndexSwitch,
  lowerParallel,
  lowerForall,
]);

/** Turns the structured control flow inside `root` into branches. */
function convertToBranches(root: Operation, rewriter: Rewriter): void {
  // Outer ops go first, as only they can be split; later ops go first, so that each split moves few.
  const pending: Operation[] = [];
  const pushNested = ({ regions }: Operation): void => {
    for (const region of regions)
      for (const block of region.blocks) for (const op of block.ops) if (op.regions.length > 0) pending.push(op);
  };
  pushNested(root);
  for (let op = pending.pop(); op; op = pending.pop()) {
    if (op.isErased) continue;
    const [lowering]: readonly (Rule | undefined)[] = LOWERINGS.for(op.def);
    const change = lowering?.attempt(op);
    if (change && !mayHoldBranches(op.block?.region))
      throw new DiagnosticError(
        opError(op, `cannot become branches inside '${op.parentOp?.name}', which holds only one block`),
      );
    const { block, previous, next } = op;
    const isNest = op.def === scf.Parallel || op.def === scf.Forall;
    if (!isNest) pushNested(op);
    if (!lowering || !change || !rewriter.apply(lowering.name, op, change) || !isNest) continue;
    for (let built = previous ? previous.next : block?.first; built && built !== next; built = built.next)
      pending.push(built);
  }
}

export const convertScfToCf = definePass({
  name: "convert-scf-to-cf",
  summary: "Turns structured control flow into blocks and branches",
  options: { "allow-pattern-rollback": booleanOption(true, "Has no effect: no rule is ever half applied") },
  requires: ["arith", "cf"],
  run: convertToBranches,
});
