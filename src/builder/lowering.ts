import * as arith from "../dialects/arith/ops.ts";
import * as builtin from "../dialects/builtin/ops.ts";
import * as func from "../dialects/func/ops.ts";
import {
  type AnyOpDef,
  type Block,
  type Builder,
  Cloner,
  DiagnosticError,
  DYNAMIC,
  definedRules,
  lookupSymbol,
  type OpDef,
  type Operation,
  opError,
  RankedType,
  type Region,
  type Rule,
  ruleForAny,
  type Slots,
  type Type,
  typesOf,
  Value,
  type View,
} from "../dialects/kit.ts";
import { isScalarArithmetic, Lifter } from "../terms/lifter.ts";
import type { Term } from "../terms/term.ts";
import { type ElementType, elementTypeFor } from "./element-types.ts";
import { Refusal, refuse } from "./refusal.ts";
import { ScalarExpr } from "./scalar.ts";
import { TensorExpr, TensorProgram } from "./tensor.ts";
import { type Expr, exprOf, hasNumbers, valueFor, viewed } from "./values.ts";

/** What stands for one result. A plain value is for a type that the builder does not have. */
type Result = Expr | Value;
export type Build<Op> = (op: Op, site: Site) => Result | readonly Result[];

/** The builtin type that stands for a dialect's own, such as a tensor for a list of sizes. */
export type PlainType = (type: Type) => Type;
const sameType: PlainType = (type) => type;

/** So that the ops in a region can be built as formulas, by the same code that lowers them elsewhere. */
const builds = new WeakMap<AnyOpDef, Build<Operation>>();

const MAX_CALL_DEPTH = 64;

/** Reads scalar arithmetic as terms. */
class Arithmetic extends Lifter {
  protected liftOther(op: Operation): Term[] {
    return refuse(`its region holds '${op.name}', which is not arithmetic`);
  }

  protected guardHere(): void {
    refuse("its region holds an assertion");
  }
}

/** The op that is being lowered: it gives that op's values and regions in the builder's terms. */
export class Site {
  private readonly bound = new Map<Value, Result>();

  constructor(
    readonly program: TensorProgram,
    private readonly plainType: PlainType = sameType,
    private readonly outer?: Site,
    private readonly depth = 0,
  ) {}

  private find(value: Value): Result {
    return this.bound.get(value) ?? this.outer?.find(value) ?? value;
  }

  private bind(values: readonly Value[], results: readonly Result[]): void {
    for (const [i, value] of values.entries()) this.bound.set(value, results[i]);
  }

  private expr(value: Value): Expr {
    const found = this.find(value);
    return found instanceof Value
      ? exprOf(this.program, viewed(this.program, found, this.plainType(found.type)))
      : found;
  }

  readonly tensor = (value: Value): TensorExpr => {
    const expr = this.expr(value);
    return expr instanceof TensorExpr ? expr : this.program.single(expr);
  };

  /** A number, or the only element of a tensor. A plain number is an index. */
  readonly scalar = (value: Value | number): ScalarExpr => {
    if (typeof value === "number") return this.program.int(value);
    const expr = this.expr(value);
    return expr instanceof ScalarExpr ? expr : expr.item();
  };

  /** The element type of a value, such as a result. */
  readonly typeOf = (value: Value): ElementType => elementTypeFor(this.plainType(value.type));

  /** The sizes that a value's type states. */
  sizesOf({ type }: Value): (ScalarExpr | undefined)[] | undefined {
    const plain = this.plainType(type);
    return plain instanceof RankedType
      ? plain.shape.map((size) => (size === DYNAMIC ? undefined : this.program.int(size)))
      : undefined;
  }

  /**
   * What `region` gives for `args`. It may take and give numbers or tensors of rank 0, and may hold scalar arithmetic,
   * ops that have a lowering, and calls. Outside a formula, as in a sort's comparison, it may hold any op.
   */
  apply(region: Region, args: readonly ScalarExpr[]): ScalarExpr[] {
    const inner = new Site(this.program, this.plainType, this, this.depth);
    return this.program.asScalars(() => inner.run(region.body, args).map(inner.scalar));
  }

  /** Builds the ops of `block`, and gives the values that it ends with. */
  private run(block: Block, args: readonly Result[]): readonly Value[] {
    this.bind(block.arguments, args);
    for (let op = block.first; op?.next; op = op.next) this.bind(op.results, this.resultsOf(op));
    return block.terminator.operands;
  }

  private resultsOf(op: Operation): readonly Result[] {
    const build = builds.get(op.def);
    if (build) return [build(op, this)].flat();
    if (isScalarArithmetic(op)) return this.lifted(op);
    if (op.def === arith.Constant && hasNumbers(op.result)) return [exprOf(this.program, op.result)];
    const call = func.Call.match(op);
    const body = call && lookupSymbol(op, call.callee)?.regions[0];
    if (!body?.hasOneBlock || this.depth >= MAX_CALL_DEPTH) return this.cloned(op);
    const callee = new Site(this.program, this.plainType, undefined, this.depth + 1);
    const args = op.operands.map((operand) => this.find(operand));
    return callee.run(body.body, args).map((value) => callee.find(value));
  }

  private lifted(op: Operation): ScalarExpr[] {
    const arithmetic = new Arithmetic(this.program.algebra);
    for (const operand of op.operands) arithmetic.bind(operand, this.scalar(operand).term);
    arithmetic.lift(op);
    return op.results.map((result) => this.program.scalar(arithmetic.termOf(result), this.typeOf(result)));
  }

  private cloned(op: Operation): readonly Value[] {
    const cloner = new Cloner();
    op.walk(({ operands }) => {
      for (const operand of operands) {
        const found = this.find(operand);
        if (found instanceof ScalarExpr && found.term.variables.size > 0)
          refuse(`its region holds '${op.name}', which is not arithmetic`);
        cloner.map([operand], [found instanceof Value ? found : valueFor(this.program, found, operand.type)]);
      }
    });
    return this.program.builder.clone(op, cloner).results;
  }

  /** Takes `values` in now, before any nested block is opened, so that their sizes can be used everywhere. */
  adopt(values: readonly Value[], standIns: readonly Value[] = values): void {
    for (const [i, value] of values.entries()) {
      const standIn = standIns[i];
      this.bound.set(value, hasNumbers({ type: this.plainType(standIn.type) }) ? this.expr(standIn) : standIn);
    }
  }

  /** `result` as a value of the plain form of `type`. */
  valueOf(result: Result, type: Type): Value {
    return result instanceof Value ? result : valueFor(this.program, result, this.plainType(type));
  }
}

/** Values of `types`, built at `b` from what `build` gives. A refusal is an error at the op that `b` stands before. */
function builtAll(
  b: Builder,
  types: readonly Type[],
  build: (site: Site) => Result | readonly Result[],
  plainType?: PlainType,
): Value[] {
  const owner = b.anchor ?? b.block.parentOp;
  const module = owner?.findParent(({ def }) => def === builtin.Module);
  const site = new Site(new TensorProgram(module?.regions[0].body ?? b.block, b), plainType);
  try {
    return [build(site)].flat().map((result, i) => viewed(site.program, site.valueOf(result, types[i]), types[i]));
  } catch (error) {
    if (!(error instanceof Refusal && owner)) throw error;
    throw new DiagnosticError(opError(owner, `cannot be compiled: ${error.message}`));
  }
}

/** One value, for a rule that makes the rest of its change op by op. */
export function built<T extends Type>(b: Builder, type: T, build: (site: Site) => Expr): Value<T> {
  return builtAll(b, [type], build)[0] as Value<T>;
}

/**
 * A rule that replaces an op by what `build` makes of it, converted to the op's result types. It may `refuse`, which is
 * an error at the op. Integers are signed unless their type says otherwise. Ops that `applies` rejects are left alone.
 */
export function lowering<S extends Slots>(
  def: OpDef<S>,
  build: Build<View<S>>,
  applies: (op: View<S>) => boolean = (): boolean => true,
  plainType?: PlainType,
): Rule {
  const buildOp: Build<Operation> = (op, site) => build(def.view(op), site);
  builds.set(def, buildOp);
  const rule = ruleForAny(`lower-${def.name.replace(/[._]/g, "-")}`, [def], {
    match: (op) => applies(def.view(op)),
    build: (_, b, op) =>
      builtAll(
        b,
        typesOf(op.results),
        (site) => {
          site.adopt(op.operands);
          return buildOp(op, site);
        },
        plainType,
      ),
  });
  definedRules.set(rule.name, build);
  return rule;
}
