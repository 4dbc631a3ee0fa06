import {
  type AttributeParser,
  anyFloat,
  anyTensor,
  anyType,
  DialectType,
  IntegerType,
  i1,
  i8,
  i16,
  i32,
  i64,
  refine,
  TensorType,
  type Type,
  type TypeConstraint,
  type UnrankedTensorType,
} from "../kit.ts";
import { uniformOf } from "../quant/types.ts";

export const mxint8: DialectType = DialectType.get("tosa", "mxint8");

/** `!tosa.shape<length>`: a list of sizes. */
export function parseShapeType(p: AttributeParser): Type {
  const start = p.offset;
  p.expect("<");
  const length = p.integer();
  p.expect(">");
  return length < 0
    ? p.fail(`invalid rank (must be >= 0): ${length}`, start)
    : DialectType.get("tosa", `shape<${length}>`);
}

/** How many sizes a `!tosa.shape` lists. NaN for any other type. */
export const lengthOf = (type: Type): number =>
  Number(type instanceof DialectType && type.dialect === "tosa" ? /^shape<(\d+)>$/.exec(type.body)?.[1] : undefined);

export const shape: TypeConstraint = refine(
  anyType,
  "Shape with static rank and Index element type",
  (type) => lengthOf(type) >= 0,
);
export const shapeOfLength = (length: number): TypeConstraint =>
  refine(anyType, `Tosa shape type of rank ${length}`, (type) => lengthOf(type) === length);

export type AnyTensor = TensorType | UnrankedTensorType;
type ElementTest = (element: Type) => boolean;

export const isInteger: ElementTest = (type) => type instanceof IntegerType && type.signedness !== "signed";
const isPlainNumber: ElementTest = (type) => isInteger(type) || anyFloat.test(type);
const isNumber: ElementTest = (type) => isPlainNumber(type) || type === mxint8 || uniformOf(type) !== undefined;
const among =
  (...types: Type[]): ElementTest =>
  (type): boolean =>
    types.includes(type);
const named =
  (pattern: RegExp): ElementTest =>
  (type): boolean =>
    pattern.test(String(type));

/** A tensor that has no size of 0. One without a rank may have any. */
function conformant(
  summary: string,
  holds: ElementTest,
  fits: (sizes: readonly number[]) => boolean = (): boolean => true,
): TypeConstraint<AnyTensor> {
  return refine(
    anyTensor,
    summary,
    (type) => holds(type.element) && (!(type instanceof TensorType) || (!type.shape.includes(0) && fits(type.shape))),
  );
}

const hasRank =
  (rank: number) =>
  ({ length }: readonly number[]): boolean =>
    length === rank;
const hasDims = ({ length }: readonly number[]): boolean => length > 0;
const isSingle = (sizes: readonly number[]): boolean => sizes.length === 1 && sizes[0] === 1;

export const tensor = conformant("tosa-conformant tensor of number values", isNumber);
export const floats = conformant("tosa-conformant tensor of floating-point values", anyFloat.test);
export const booleans = conformant("tosa-conformant tensor of 1-bit signless integer values", among(i1));
export const words = conformant(
  "tosa-conformant tensor of 32-bit signless integer or 64-bit signless integer values",
  among(i32, i64),
);
export const ofRank = (rank: number): TypeConstraint<AnyTensor> =>
  conformant(`${rank}-d tosa-conformant tensor`, isNumber, hasRank(rank));
export const withDims = conformant("tosa-conformant tensor of at least rank 1", isNumber, hasDims);
export const indices = conformant(
  "2-d tosa-conformant tensor of 32-bit or 64-bit integers",
  among(i32, i64),
  hasRank(2),
);

export const single = conformant("tosa-conformant scalar tensor of number values", isNumber, isSingle);
export const zeroPoint = conformant(
  "tosa-conformant scalar tensor of integer or float values",
  isPlainNumber,
  isSingle,
);
export const singleOf = (element: IntegerType): TypeConstraint<AnyTensor> =>
  conformant(`tosa-conformant scalar tensor of ${element.width}-bit signless integer values`, among(element), isSingle);

export const multipliers = conformant(
  "1D tensor of 16-bit signless integer or 32-bit signless integer values",
  among(i16, i32),
  hasRank(1),
);
export const shifts = conformant("1D tensor of 8-bit signless integer values", among(i8), hasRank(1));

export const blockData = conformant(
  "tosa-conformant tensor of micro-scaling format number values",
  named(/^(f8E4M3FN|f8E5M2|f4E2M1FN|f6E2M3FN|f6E3M2FN|!tosa\.mxint8)$/),
  hasDims,
);
export const blockScales = conformant(
  "tosa-conformant tensor of micro-scaling format scale number values",
  named(/^f8E8M0FNU$/),
  hasDims,
);
