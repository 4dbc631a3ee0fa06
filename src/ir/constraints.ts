import {
  ComplexType,
  FloatType,
  FunctionType,
  IndexType,
  type IntegerOrIndexType,
  IntegerType,
  i1,
  indexType,
  MemRefType,
  ShapedType,
  TensorType,
  type Type,
  UnrankedMemRefType,
  UnrankedTensorType,
  VectorType,
} from "./types.ts";

/** The family that a format insists on while it parses a type, before any verifier sees it. */
export interface TypeFamily {
  /** As in "builtin.vector". A family of several classes has none. */
  readonly name?: string;
  readonly classes: readonly TypeClass[];
}

type TypeClass<T = Type> = { readonly prototype: T; [Symbol.hasInstance](value: unknown): boolean };

/** From narrow to wide. */
const FAMILIES: readonly TypeFamily[] = [
  { name: "builtin.integer", classes: [IntegerType] },
  { name: "builtin.index", classes: [IndexType] },
  { name: "builtin.complex", classes: [ComplexType] },
  { name: "builtin.function", classes: [FunctionType] },
  { name: "builtin.vector", classes: [VectorType] },
  { name: "builtin.tensor", classes: [TensorType] },
  { name: "builtin.memref", classes: [MemRefType] },
  { name: "builtin.unranked_tensor", classes: [UnrankedTensorType] },
  { name: "builtin.unranked_memref", classes: [UnrankedMemRefType] },
  { classes: [FloatType] },
  { classes: [TensorType, UnrankedTensorType] },
  { classes: [MemRefType, UnrankedMemRefType] },
  { classes: [ShapedType] },
];

function familyOf(classes: readonly unknown[]): TypeFamily | undefined {
  return FAMILIES.find((family) => classes.every((each) => family.classes.some((member) => member === each)));
}

/** One object is the run-time check, the static type and the wording of the diagnostic. */
export interface TypeConstraint<T extends Type = Type> {
  readonly summary: string;
  test(type: Type): type is T;
  /** The only type that passes, if there is just one. Formats and builders then need not be told it. */
  readonly only?: T;
  readonly family?: TypeFamily;
}

/** A constraint that narrows `base` by a condition, or just rewords it. */
export function refine<T extends Type>(
  base: TypeConstraint<T>,
  summary: string,
  condition: (type: T) => boolean = () => true,
): TypeConstraint<T> {
  return { summary, family: base.family, test: (type): type is T => base.test(type) && condition(type) };
}

export function exactly<T extends Type>(only: T, summary: string): TypeConstraint<T> {
  return { summary, only, family: familyOf([only.constructor]), test: (type): type is T => type === only };
}

/** Any instance of a type class. */
export function instanceOf<T extends Type>(kind: TypeClass<T>, summary: string): TypeConstraint<T> {
  return { summary, family: familyOf([kind]), test: (type): type is T => type instanceof kind };
}

export type TypeOf<C> = C extends TypeConstraint<infer T> ? T : never;

export function anyOf<const Choices extends readonly TypeConstraint[]>(
  choices: Choices,
  summary: string = choices.map((choice) => choice.summary).join(" or "),
): TypeConstraint<TypeOf<Choices[number]>> {
  const test = (type: Type): type is TypeOf<Choices[number]> => {
    for (let i = 0; i < choices.length; i++) if (choices[i].test(type)) return true;
    return false;
  };
  return { summary, family: familyOf(choices.flatMap<unknown>(({ family }) => family?.classes ?? [undefined])), test };
}

export const anyType: TypeConstraint = { summary: "any type", test: (_): _ is Type => true };
export const index: TypeConstraint<IndexType> = exactly<IndexType>(indexType, "index");
export const bool: TypeConstraint<IntegerType> = exactly(i1, "1-bit signless integer");
export const anyInteger: TypeConstraint<IntegerType> = instanceOf(IntegerType, "integer");
export const signlessInteger: TypeConstraint<IntegerType> = refine(
  anyInteger,
  "signless integer",
  (type) => type.signedness === "signless",
);
export const signlessIntegerOrIndex: TypeConstraint<IntegerOrIndexType> = anyOf([
  signlessInteger,
  instanceOf(IndexType, "index"),
]);
export const anyFloat: TypeConstraint<FloatType> = instanceOf(FloatType, "floating-point");

const ranked = instanceOf(TensorType, "ranked tensor");
const tensors = anyOf([ranked, instanceOf(UnrankedTensorType, "")], "tensor");
const memrefs = instanceOf(MemRefType, "memref");
const vectors = instanceOf(VectorType, "vector");

/** `container` with elements that pass `element`, worded "CONTAINER of ELEMENT values". */
export function containerOf<T extends ShapedType>(
  container: TypeConstraint<T>,
  element: TypeConstraint,
): TypeConstraint<T> {
  return refine(container, `${container.summary} of ${element.summary} values`, (type) => element.test(type.element));
}

export const tensorOf = (element: TypeConstraint): TypeConstraint<TensorType | UnrankedTensorType> =>
  containerOf(tensors, element);
export const rankedTensorOf = (element: TypeConstraint): TypeConstraint<TensorType> => containerOf(ranked, element);
export const memrefOf = (element: TypeConstraint): TypeConstraint<MemRefType> => containerOf(memrefs, element);
export const vectorOf = (element: TypeConstraint): TypeConstraint<VectorType> => containerOf(vectors, element);

export const anyShaped: TypeConstraint<ShapedType> = containerOf(instanceOf(ShapedType, "shaped"), anyType);
export const anyTensor: TypeConstraint<TensorType | UnrankedTensorType> = tensorOf(anyType);
export const rankedTensor: TypeConstraint<TensorType> = rankedTensorOf(anyType);
export const rankedMemRef: TypeConstraint<MemRefType> = memrefOf(anyType);
export const anyMemRef: TypeConstraint<MemRefType | UnrankedMemRefType> = containerOf(
  anyOf([memrefs, instanceOf(UnrankedMemRefType, "")], "ranked or unranked memref"),
  anyType,
);
export const anyVector: TypeConstraint<VectorType> = vectorOf(anyType);

/** A scalar, or a vector or tensor of such scalars. */
export type Like<T extends Type> = T | VectorType | TensorType | UnrankedTensorType;

export function like<T extends Type>(scalar: TypeConstraint<T>, summary: string): TypeConstraint<Like<T>> {
  return anyOf([scalar, vectorOf(scalar), tensorOf(scalar)], summary);
}

export const boolLike: TypeConstraint<Like<IntegerType>> = like(bool, "bool-like");
export const floatLike: TypeConstraint<Like<FloatType>> = like(anyFloat, "floating-point-like");
export const integerLike: TypeConstraint<Like<IntegerOrIndexType>> = like(
  signlessIntegerOrIndex,
  "signless-integer-like",
);

/** Operands or results that may be absent or repeated. */
export interface ValueGroup<T extends Type = Type, Arity = "optional" | "variadic"> {
  readonly constraint: TypeConstraint<T>;
  readonly arity: Arity;
}

export function optional<T extends Type>(constraint: TypeConstraint<T>): ValueGroup<T, "optional"> {
  return { constraint, arity: "optional" };
}

export function variadic<T extends Type>(constraint: TypeConstraint<T>): ValueGroup<T, "variadic"> {
  return { constraint, arity: "variadic" };
}
