import { evaluateMapIn } from "../../dialects/affine/applied-map.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  AffineMap,
  type Data,
  DenseArrayAttr,
  DenseElementsAttr,
  type ElementEvaluator,
  type Evaluator,
  elementOf,
  everyEffect,
  i1,
  indexType,
  isIntegerOrIndex,
  MemRefData,
  mapElements,
  type NumberType,
  type Operation,
  poison,
  RankedType,
  range,
  type Scalar,
  type Type,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import type { LibraryFunction } from "../../interpreter/library/library.ts";
import type { Region } from "../../ir/block.ts";
import { refuseNaNBits } from "../values/nan-bits.ts";
import { Observer } from "../values/observe.ts";
import { Unprovable } from "./formulas.ts";
import { boundsOf } from "./integers.ts";
import { movesElements, steeringOperands, TAKES_POSITIONS } from "./movers.ts";
import { symbolicElementEvaluator } from "./symbolic-elements.ts";
import { CannotJoin, holdsUnknown, isUnknown, type Unknowns } from "./unknowns.ts";

/** An unknown that must be known is tried at each of its values, if it has no more than these. */
const MAX_CASES = 64;
/** Which result of its map each affine op gives. */
const AFFINE_CHOICES = new Map([
  ["affine.apply", arith.INTEGER_MEANINGS.mins],
  ["affine.min", arith.INTEGER_MEANINGS.mins],
  ["affine.max", arith.INTEGER_MEANINGS.maxs],
]);

/** Runs a function on unknown numbers. It is the interpreter, with the ops' meanings taken in the symbolic domain. */
export class SymbolicObserver extends Observer {
  constructor(
    fn: Operation,
    private readonly unknowns: Unknowns,
  ) {
    super(fn, [refuseNaNBits]);
  }

  override elementEvaluatorOf(op: Operation): ElementEvaluator | undefined {
    const concrete = super.elementEvaluatorOf(op);
    if (!concrete) return undefined;
    const symbolic = symbolicElementEvaluator(this.unknowns, op);
    return (operands): ReturnType<ElementEvaluator> =>
      operands.some(isUnknown) ? symbolic(operands) : concrete(operands);
  }

  protected override libraryFunctionFor(body: Region): LibraryFunction | undefined {
    const concrete = super.libraryFunctionFor(body);
    const refusing: LibraryFunction = (args, machine) => {
      if (concrete && !args.some((data) => data instanceof MemRefData || holdsUnknown(data)))
        return concrete(args, machine);
      throw new Unprovable("a function of the library must know a value that depends on the input");
    };
    return concrete && refusing;
  }

  /** The value of `scalar` on the present path, where it is `user` that must know it. */
  private knownScalar(scalar: Scalar, type: Type, user: Operation | undefined): Scalar {
    const { unknowns } = this;
    if (!isUnknown(scalar)) return scalar;
    if (unknowns.orPoison(scalar) === poison) return poison;
    const refuse = (): never => {
      throw new Unprovable(`${user ? `'${user.name}'` : "an op"} must know a value that depends on the input`);
    };
    if (!isIntegerOrIndex(type)) return refuse();
    const value = unknowns.partsOf(scalar, type).value as arith.Int;
    const cases = user && casesOfSwitch(user);
    if (cases) return cases.find((each) => unknowns.int.equal(value, each)) ?? otherThan(cases, type);
    const bounds = boundsOf(value);
    const size = user && TAKES_POSITIONS.test(user.name) ? this.largestSizeAt(user) : undefined;
    const low = size !== undefined && bounds.low < 0n ? -1n : bounds.low;
    const high = size !== undefined && bounds.high > size ? size : bounds.high;
    if (high - low > MAX_CASES) return refuse();
    for (let each = low; each < high; each++) if (!unknowns.int.less(each, value)) return each;
    return high;
  }

  private largestSizeAt(op: Operation): bigint {
    const shapes = op.operands
      .map((operand) => super.read(operand))
      .flatMap((data) => (typeof data === "object" && "shape" in data ? data.shape : []));
    const made = typesOf(op.results).flatMap((type) => (type instanceof RankedType ? type.shape : []));
    return BigInt(Math.max(1, ...shapes, ...made));
  }

  private known(data: Data, type: Type, user: Operation | undefined): Data {
    return holdsUnknown(data)
      ? mapElements([data], 1, ([each]) => [this.knownScalar(each, elementOf(type), user)])[0]
      : data;
  }

  /** Ops read masks, offsets and sizes this way, besides what they move. */
  override read(value: Value): Data {
    const steers = elementOf(value.type) === i1 || value.type === indexType;
    return steers ? this.known(super.read(value), value.type, undefined) : super.read(value);
  }

  private selectEvaluator(op: Operation): Evaluator {
    const lane: ElementEvaluator = ([pick, a, b]) =>
      this.unknowns.merged([elementOf(op.result.type)], () => arith.selectLane([this.knownScalar(pick, i1, op), a, b]));
    return (operands: readonly Data[]): Data[] => mapElements(operands, 1, lane);
  }

  private affineEvaluator(map: AffineMap, choose: arith.IntegerMeaning, concrete: Evaluator): Evaluator {
    const { unknowns } = this;
    const compute = (operands: readonly Scalar[]): readonly Data[] => {
      if (operands.includes(poison))
        return concrete(
          operands.map((each) => (each === poison ? poison : 1n)),
          this,
        ) as Data[];
      const results = evaluateMapIn(
        unknowns.int,
        map,
        operands.map((each) => unknowns.partsOf(each, indexType).value as arith.Int),
      );
      return [
        unknowns.scalar(
          indexType,
          results.reduce((a, b) => choose(unknowns.int, a, b, indexType.width) as arith.Int),
        ),
      ];
    };
    return (operands, machine): ReturnType<Evaluator> =>
      operands.some(isUnknown)
        ? this.unknowns.merged([indexType], () => compute(operands.map((each) => unknowns.orPoison(each as Scalar))))
        : concrete(operands, machine);
  }

  protected override evaluatorOf(op: Operation): Evaluator {
    const concrete = super.evaluatorOf(op);
    if (op.def.spec.evaluateElement && !op.def.spec.evaluate) return concrete;
    if (op.def === arith.Select && op.operand(0).type !== i1) return this.selectEvaluator(op);
    const map = op.attribute("map");
    const choose = AFFINE_CHOICES.get(op.name);
    if (choose && map instanceof AffineMap) return this.affineEvaluator(map, choose, concrete);

    const moves = op.def === arith.Select || movesElements(op);
    const steers = moves ? steeringOperands(op) : op.operands.map(() => true);
    const types = typesOf(op.operands);
    const run: Evaluator = (operands, machine) => {
      if (!moves && (op.regions.length > 0 || operands.some((data) => data instanceof MemRefData)))
        throw new Unprovable(`the meaning of '${op.name}' is written only for known numbers`);
      return concrete(
        operands.map((data, i) => (steers[i] ? this.known(data, types[i], op) : data)),
        machine,
      );
    };
    // A mask is better split into its few cases than into those of each lane.
    const canMerge =
      !op.has("terminator") && op.name !== "vector.create_mask" && everyEffect(op, ({ kind }) => kind === "read");
    if (!canMerge) return run;
    return (operands, machine): ReturnType<Evaluator> => {
      if (!operands.some((data, i) => steers[i] && holdsUnknown(data))) return run(operands, machine);
      try {
        return this.unknowns.merged(typesOf(op.results), () => run(operands, machine) as readonly Data[]);
      } catch (error) {
        if (error instanceof CannotJoin) return run(operands, machine);
        throw error;
      }
    };
  }
}

function casesOfSwitch(op: Operation): bigint[] | undefined {
  if (op.name !== "cf.switch" && op.name !== "scf.index_switch") return undefined;
  const cases = op.attribute("case_values") ?? op.attribute("cases");
  if (cases instanceof DenseElementsAttr)
    return range(cases.type.elementCount).map((i) => BigInt(cases.at(i)?.value ?? 0));
  return cases instanceof DenseArrayAttr ? cases.items.map(({ value }) => BigInt(value)) : [];
}

/** A number that takes a switch to its default. If the cases are all that there are, no input is on this path. */
function otherThan(cases: readonly bigint[], { width }: NumberType): bigint {
  const candidates = range(cases.length + 1).map((each) => BigInt.asIntN(width, BigInt(each)));
  return candidates.find((each) => !cases.includes(each)) ?? 0n;
}
