import {
  AffineMap,
  type AnyOpDef,
  ArrayAttr,
  type Attribute,
  type AttributeKind,
  anyType,
  attributeOfData,
  DenseArrayAttr,
  DictionaryAttr,
  DYNAMIC,
  elementOf,
  type GroupInfo,
  IntegerAttr,
  i1,
  i32,
  i64,
  indexType,
  MemRefType,
  RankedType,
  type Region,
  range,
  ShapedData,
  ShapedType,
  StridedLayoutAttr,
  StringAttr,
  TensorType,
  type Type,
  type TypeConstraint,
  typesOf,
  UnitAttr,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import { inferTypes, type KnownTypes, standsForAll } from "../../ir/type-inference.ts";
import { giveUp } from "./draft.ts";
import type { Writer } from "./writer.ts";

// Any op from its definition alone. Each part is a guess that suits the parts before it, and the verifier has the last word.

/** Makes an attribute for an op whose first shaped operand has `rank`. */
type AttributeMaker = (w: Writer, rank: number) => Attribute | undefined;

function axes({ random }: Writer, rank: number): number[] {
  return random.chance(0.5) ? random.shuffled(range(rank)) : random.subset(range(rank));
}

const constantOf = (w: Writer, type: Type | undefined): Attribute | undefined =>
  type && attributeOfData(w.sample(type) ?? giveUp(), type);

const ATTRIBUTE_MAKERS: readonly AttributeMaker[] = [
  ...[i64, i32].map(
    (type): AttributeMaker =>
      (w, rank) =>
        IntegerAttr.get(type, w.random.below(rank + 1)),
  ),
  (w): Attribute | undefined => constantOf(w, indexType),
  (w): Attribute => IntegerAttr.bool(w.random.chance(0.5)),
  (): Attribute => UnitAttr.instance,
  (): Attribute => StringAttr.get("text"),
  (w, rank): Attribute => DenseArrayAttr.ofIntegers(i64, axes(w, rank)),
  (w, rank): Attribute => ArrayAttr.get(axes(w, rank).map((axis) => IntegerAttr.get(i64, axis))),
  (w, rank): Attribute => AffineMap.projection(rank, axes(w, rank)),
  (w): Attribute | undefined => constantOf(w, w.palette.type(anyType)),
  ({ palette }): Attribute | undefined => {
    const extents = palette.shape().map(BigInt);
    return attributeOfData(new ShapedData([extents.length], extents), TensorType.get([extents.length], indexType));
  },
];

export function attributeOf(w: Writer, kind: AttributeKind, rank: number): Attribute | undefined {
  const isOptional = kind.presence !== "required";
  if (isOptional && w.random.chance(0.75)) return undefined;
  if (kind.choices) return kind.write(w.random.pick(kind.choices));
  // What takes anything, such as a memory space, has a meaning that cannot be guessed.
  if (isOptional && kind.test(StringAttr.get("text"))) return undefined;
  const first = w.random.below(ATTRIBUTE_MAKERS.length);
  for (let i = 0; i < ATTRIBUTE_MAKERS.length; i++) {
    const attribute = ATTRIBUTE_MAKERS[(first + i) % ATTRIBUTE_MAKERS.length](w, rank);
    if (attribute && kind.test(attribute)) return attribute;
  }
  return isOptional ? undefined : giveUp();
}

/** Types that an op might pair with `type`, whose values have `shape`. */
const RELATIVES: readonly ((w: Writer, type: Type, shape: readonly number[]) => Type)[] = [
  (_, type): Type => type,
  (_, type): Type => elementOf(type),
  (_, type): Type => withElementOf(type, i1),
  ({ palette }, type): Type => withElementOf(type, palette.anyElement()),
  ({ palette }, type): Type => withElementOf(type, palette.anyElement()),
  ({ palette }, type, shape): Type => palette.around(elementOf(type), shape),
  ({ palette }, type, shape): Type => palette.around(elementOf(type), shape),
  ({ palette }, _, shape): Type => palette.ranked("tensor", [shape.length], indexType),
  (_, type, shape): Type =>
    type instanceof MemRefType
      ? type.withLayout(
          StridedLayoutAttr.get(
            shape.map(() => DYNAMIC),
            DYNAMIC,
          ),
        )
      : TensorType.get(shape, elementOf(type)),
];

function typeBeside(w: Writer, constraint: TypeConstraint, model: Value | undefined): Type {
  if (constraint.only) return constraint.only;
  for (let tries = 0; model && tries < 12; tries++) {
    const type = w.random.pick(RELATIVES)(w, model.type, w.shapeOf(model));
    if (constraint.test(type)) return type;
  }
  return w.palette.type(constraint) ?? w.knownTypes.find((type) => constraint.test(type)) ?? giveUp();
}

/** A value of `type`, with the run-time shape of `model` if it can have it. */
function shapedAs(w: Writer, type: Type, model: Value | undefined): Value {
  const shape = model && type instanceof ShapedType ? w.shapeOf(model) : undefined;
  const fits =
    !(type instanceof RankedType) ||
    (type.rank === shape?.length && type.shape.every((size, dim) => size === DYNAMIC || size === shape[dim]));
  return w.of(type, fits ? shape : undefined);
}

function operandsOf(w: Writer, group: GroupInfo, implied: readonly Type[] | undefined, earlier: Value[]): Value[] {
  const { constraint, arity } = group;
  const { random } = w;
  const shaped = earlier.find(({ type }) => type instanceof ShapedType);
  if (arity === "optional" && random.chance(0.5)) return [];
  if (constraint.only === indexType && shaped) {
    const shape = w.shapeOf(shaped);
    return arity === "variadic" ? shape.map((size) => w.indexBelow(size)) : [w.indexBelow(shape.length)];
  }
  if (implied && !standsForAll(implied)) return implied.map((type) => shapedAs(w, type, shaped));
  const model = shaped ?? earlier.at(-1);
  const next = (): Value => {
    if (implied) return shapedAs(w, implied[0], model);
    return model && random.chance(0.6) ? shapedAs(w, typeBeside(w, constraint, model), model) : w.any(constraint);
  };
  return arity === "variadic" ? random.several(random.chance(0.1) ? 0 : 1, 3, next) : [next()];
}

/** Regions without arguments that yield values like `models`. */
function yieldingRegions(w: Writer, def: AnyOpDef, models: readonly Value[]): Region[] {
  const terminator = w.context.op(def.spec.implicitTerminator ?? "");
  if (terminator?.operandGroups.list.length !== 1) return giveUp();
  return def.regionSlots.map(() => w.region([], () => w.finish(terminator, models)));
}

/** Operands whose types follow from those of others come last. */
function choiceOrder({ operandGroups, spec }: AnyOpDef): number[] {
  const isDerived = (at: number): number => Number(operandGroups.list[at].name in (spec.derivedTypes ?? {}));
  return range(operandGroups.list.length).sort((a, b) => isDerived(a) - isDerived(b));
}

export function buildFromDefinition(w: Writer, def: AnyOpDef): void {
  const known: KnownTypes = { operands: [], results: [], properties: [] };
  const operands: Value[][] = [];
  const chosen: Value[] = [];
  for (const at of choiceOrder(def)) {
    inferTypes(def, known);
    operands[at] = operandsOf(w, def.operandGroups.list[at], known.operands[at], chosen);
    known.operands[at] = typesOf(operands[at]);
    chosen.push(...operands[at]);
  }
  const model = chosen.find(({ type }) => type instanceof ShapedType) ?? chosen.at(0);
  const rank = model ? w.shapeOf(model).length : 0;
  const properties = def.attributeKinds.map((kind, slot) =>
    slot === def.segmentSlot ? undefined : attributeOf(w, kind, rank),
  );
  const yielded = def.regionSlots.length > 0 ? w.some(0, 3) : undefined;
  const regions = yielded ? yieldingRegions(w, def, yielded) : [];
  const inferred: KnownTypes = { operands: known.operands, results: [], properties };
  inferTypes(def, inferred);
  const trustsInference = def.spec.inferResults && w.random.chance(0.8);
  const results = def.resultGroups.list.map(({ constraint, arity }, at) => {
    if (yielded) return typesOf(yielded);
    if (inferred.results[at] || trustsInference) return inferred.results[at];
    const least = arity === "single" ? 1 : 0;
    return w.random.several(least, arity === "variadic" ? 2 : 1, () => typeBeside(w, constraint, model));
  });
  const parts = { operands, results, properties, regions, attributes: DictionaryAttr.empty, successors: [] };
  w.b.insert(def.assemble(parts, w.b.location));
}
