// The hand-written parts of formats that several ops share.
import { type Directive, FunctionType, type OperandRef, type Type, type Value } from "../kit.ts";

/** What a directive reads. */
export type Parsed = ReturnType<Directive["parse"]>;

export const FUNCTIONAL = "attr-dict `:` functional-type(operands, results)";

/** A short spelling of the types of an op with one result, for when they allow it. Otherwise they are a function type. */
export interface ShortTypes {
  /** The operands' types and the result's, from those that were written. */
  expand(written: readonly Type[]): readonly Type[] | undefined;
  /** What would be written of the operands' types and the result's. */
  shorten(types: readonly Type[]): readonly Type[];
}

/** For `custom<Types>(type($a), type($b), type($result))`, where each of those is one value. */
export function shortTypes(count: number, { expand, shorten }: ShortTypes): { Types: Directive } {
  const Types: Directive = {
    parse(p): Parsed {
      const start = p.offset;
      const written = p.types();
      const [first] = written;
      const types = first instanceof FunctionType ? [...first.inputs, ...first.results] : expand(written);
      if (types?.length !== count + 1) return p.failOp(`expected the types of ${count} operand(s) and a result`, start);
      return types.map((type) => [type]);
    },
    print(p, ...lists: (readonly Type[])[]): void {
      const types = lists.flat();
      const short = shorten(types);
      if (expand(short)?.every((type, i) => type === types[i])) p.types(short);
      else p.functionType(types.slice(0, -1), types.slice(-1));
    },
  };
  return { Types };
}

/** The format of the types of `operands` and `$result`, for `shortTypes`. */
export const typesFormat = (operands: readonly string[]): string =>
  `attr-dict \`:\` custom<Types>(${[...operands, "result"].map((name) => `type($${name})`).join(", ")})`;

export const operandsFormat = (operands: readonly string[]): string => operands.map((name) => `$${name}`).join(" `,` ");

/** `%a, %b : type`, where the one type is that of every operand and of the result. `more` follows the operands. */
export function sameTypeSyntax(
  operands: readonly string[],
  more = "",
): { format: string; directives: { Types: Directive } } {
  return {
    format: `${operandsFormat(operands)} ${more} ${typesFormat(operands)}`,
    directives: shortTypes(operands.length, {
      expand: (written) => (written.length === 1 ? [...operands, "result"].map(() => written[0]) : undefined),
      shorten: (types) => types.slice(0, 1),
    }),
  };
}

/** `%a, %b,` before a keyword. */
export const LeadingOperands: Directive = {
  parse(p): Parsed {
    const refs: OperandRef[] = [];
    while (p.at("%")) {
      refs.push(p.operand());
      p.expect(",");
    }
    return [refs];
  },
  print(p, values: readonly Value[]): void {
    p.write(values.map((value) => `${p.nameOf(value)},`).join(" "));
  },
};
