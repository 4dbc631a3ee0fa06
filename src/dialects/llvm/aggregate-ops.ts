// Parts of structs, arrays and vectors.
import {
  type Attribute,
  anyOf,
  anyType,
  asScalar,
  constantAttribute,
  type Data,
  type Directive,
  type DirectiveArgument,
  defineOp,
  i32ArrayAttr,
  i64ArrayAttr,
  instanceOf,
  isNumberType,
  type OperandRef,
  poison,
  sameItems,
  signlessInteger,
  type Type,
  type Value,
  VectorType,
  type Verdict,
} from "../kit.ts";
import { poisonAttr, undefAttr, zeroAttr } from "./attributes.ts";
import { type AggregateType, ArrayType, compatible, memberType, StructType, typeAt, vector } from "./types.ts";
import { aggregateOf, lanesIn, membersOf, vectorOfLanes, zeroOf } from "./values.ts";

export const aggregate = anyOf([instanceOf(StructType, ""), instanceOf(ArrayType, "")], "LLVM aggregate type");

function memberAt(data: Data, type: Type, [index, ...rest]: readonly number[]): Data {
  if (index === undefined) return data;
  return memberAt(membersOf(data, type as AggregateType)[index], memberType(type as AggregateType, index), rest);
}

function withMemberAt(data: Data, type: Type, [index, ...rest]: readonly number[], member: Data): Data {
  if (index === undefined) return member;
  const members = [...membersOf(data, type as AggregateType)];
  members[index] = withMemberAt(members[index], memberType(type as AggregateType, index), rest, member);
  return aggregateOf(members);
}

/** The type of a member, which the text leaves out. */
const MemberType: Directive = {
  parse(p, containers, attribute): DirectiveArgument<OperandRef>[] {
    const [container] = containers as readonly Type[];
    const position = i64ArrayAttr.read(attribute as Attribute);
    return [[typeAt(container, position) ?? p.failOp(`position out of bounds: ${position.join(", ")}`, p.opStart)]];
  },
  print(): void {},
};

function verifyMember(container: Value, position: readonly number[], member: Value, verb: string): Verdict {
  const type = typeAt(container.type, position);
  if (!type) return `position out of bounds: ${position.join(", ")}`;
  return type !== member.type && `Type mismatch: ${verb} '${container.type}' has '${type}' there, not '${member.type}'`;
}

export const InsertValue = defineOp("llvm.insertvalue", {
  summary: "A struct or an array with one member replaced",
  operands: { container: anyType, value: anyType },
  attributes: { position: i64ArrayAttr },
  results: { res: aggregate },
  traits: ["pure"],
  sameTypes: [["container", "res"]],
  format:
    "$value `,` $container `` $position attr-dict `:` type($container)" +
    "custom<MemberType>(type($value), ref(type($container)), ref($position))",
  directives: { MemberType },
  verify: ({ container, position, value }) => verifyMember(container, position, value, "inserting into"),
  evaluate: ({ container, value }, { res, position }) => withMemberAt(container, res.type, position, value),
});

/** Keeps folding linear in a long chain of insertions. */
const MAX_INSERTIONS_SEARCHED = 64;

/** The value that was inserted at `position`, or else the container that lies under all unrelated insertions. */
export function originOfMember(
  container: Value,
  position: readonly number[],
): { member: Value } | { container: Value } {
  let current = container;
  for (let i = 0; i < MAX_INSERTIONS_SEARCHED; i++) {
    const insertion = InsertValue.match(current.definingOp);
    if (!insertion) break;
    if (sameItems(insertion.position, position)) return { member: insertion.value };
    if (insertion.position.every((index, at) => at >= position.length || index === position[at])) break;
    current = insertion.container;
  }
  return { container: current };
}

export const ExtractValue = defineOp("llvm.extractvalue", {
  summary: "A member of a struct or an array",
  operands: { container: aggregate },
  attributes: { position: i64ArrayAttr },
  results: { res: compatible },
  traits: ["pure"],
  format:
    "$container `` $position attr-dict `:` type($container)" +
    "custom<MemberType>(type($res), ref(type($container)), ref($position))",
  directives: { MemberType },
  inferResults: ({ container, position }) => [typeAt(container.type, position) ?? container.type],
  verify: ({ container, position, res }) => verifyMember(container, position, res, "extracting from"),
  fold({ container, position, res }) {
    const origin = originOfMember(container, position);
    if ("member" in origin) return origin.member;
    const whole = constantAttribute(origin.container);
    if (whole === zeroAttr && isNumberType(res.type)) return zeroOf(res.type) as number | bigint;
    return (whole === zeroAttr || whole === undefAttr || whole === poisonAttr) && whole;
  },
  evaluate: ({ container }, op) => memberAt(container, op.container.type, op.position),
});

const laneType = {
  from: "vector",
  summary: "the element has the type of the vector's lanes",
  derive: (type: Type): Type | undefined => (type instanceof VectorType ? type.element : undefined),
} as const;

const laneAt = (position: bigint, { position: { type } }: { position: Value<{ width: number } & Type> }): number =>
  Number(BigInt.asUintN(type.width, position));

export const ExtractElement = defineOp("llvm.extractelement", {
  summary: "A lane of a vector",
  operands: { vector, position: signlessInteger },
  results: { res: compatible },
  traits: ["pure"],
  derivedTypes: { res: laneType },
  format: "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)",
  evaluate: ({ vector, position }, op) => vector.elements[laneAt(position, op)] ?? poison,
});

export const InsertElement = defineOp("llvm.insertelement", {
  summary: "A vector with one lane replaced",
  operands: { vector, value: anyType, position: signlessInteger },
  results: { res: vector },
  traits: ["pure"],
  sameTypes: [["vector", "res"]],
  derivedTypes: { value: laneType },
  format: "$value `,` $vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)",
  evaluate({ vector, value, position }, op) {
    const lanes = lanesIn(vector, op.res.type);
    const lane = laneAt(position, op);
    if (lane >= lanes.length) return poison;
    lanes[lane] = asScalar(value);
    return vectorOfLanes(lanes);
  },
});

const shuffledType = ({ element, scalable }: VectorType, mask: readonly number[]): VectorType =>
  VectorType.get([mask.length], element, scalable);

const ShuffleType: Directive = {
  parse(p, types, attribute): DirectiveArgument<OperandRef>[] {
    const [type] = types as readonly Type[];
    const mask = i32ArrayAttr.read(attribute as Attribute);
    if (!vector.test(type) || mask.length === 0) return p.failOp("expected an LLVM compatible vector type");
    return [[shuffledType(type, mask)]];
  },
  print(): void {},
};

export const ShuffleVector = defineOp("llvm.shufflevector", {
  summary: "Picks lanes from two vectors. The lane -1 is poison",
  operands: { v1: vector, v2: vector },
  attributes: { mask: i32ArrayAttr },
  results: { res: vector },
  traits: ["pure"],
  sameTypes: [["v1", "v2"]],
  format: "$v1 `,` $v2 $mask attr-dict `:` type($v1) custom<ShuffleType>(ref(type($v1)), type($res), ref($mask))",
  directives: { ShuffleType },
  inferResults: ({ v1, mask }) => [shuffledType(v1.type, mask)],
  verify({ v1, mask }) {
    if (v1.type.scalable[0])
      return mask.some((lane) => lane !== 0) && "expected a splat operation for scalable vectors";
    return mask.some((lane) => lane < -1 || lane >= 2 * v1.type.elementCount) && "has a mask that is out of range";
  },
  fold: ({ v1, res, mask }) => v1.type === res.type && !v1.type.scalable[0] && sameItems(mask, [0]) && v1,
  evaluate({ v1, v2 }, { mask }) {
    const count = v1.elements.length;
    return vectorOfLanes(mask.map((lane) => (lane < count ? v1.elements[lane] : v2.elements[lane - count]) ?? poison));
  },
});
