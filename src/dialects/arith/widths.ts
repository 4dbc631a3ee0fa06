import { elementOf, isNumberType, type Value } from "../kit.ts";

/** The width in bits of a number, or of a shaped value's elements. */
export function widthOf({ type }: Pick<Value, "type">): number {
  const element = elementOf(type);
  return isNumberType(element) ? element.width : 0;
}

export const unsigned = (width: number, value: bigint): bigint => BigInt.asUintN(width, value);
export const fitsSigned = (width: number, value: bigint): boolean => BigInt.asIntN(width, value) === value;
export const fitsUnsigned = (width: number, value: bigint): boolean => unsigned(width, value) === value;
export const lowestSigned = (width: number): bigint => -(1n << BigInt(width - 1));
export const highestSigned = (width: number): bigint => (1n << BigInt(width - 1)) - 1n;
