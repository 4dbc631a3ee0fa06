import {
  type Data,
  FloatType,
  f32,
  i1,
  i8,
  i32,
  type NumberType,
  normalizer,
  product,
  ShapedData,
  TensorType,
} from "../../../dialects/kit.ts";
import type { Dice } from "../dice.ts";

/** A value of the program. Every shape is static, so nothing has to run while the program is written. */
export interface Named {
  readonly name: string;
  readonly shape: readonly number[];
  readonly element: NumberType;
}

export type Shaped = Omit<Named, "name">;

const SIZES = [1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 16, 17, 33];
const ELEMENTS = [f32, f32, f32, f32, i32, i32, i8];
export const MAX_ELEMENTS = 1200;

export const typeOf = ({ shape, element }: Shaped): string => String(TensorType.get(shape, element));
export const isFloat = ({ element }: Shaped): boolean => element instanceof FloatType;
export const isInteger = (value: Shaped): boolean => !isFloat(value) && value.element !== i1;
export const i64Array = (items: readonly number[]): string =>
  `array<i64${items.length > 0 ? ": " : ""}${items.join(", ")}>`;

/** What an op has besides its operands. */
export interface Extras {
  readonly properties?: Readonly<Record<string, string>>;
  readonly regions?: readonly string[];
}

/** Writes one function of StableHLO ops, in the generic form, with inputs for it. */
export class TextWriter {
  readonly args: Named[] = [];
  readonly inputs: Data[] = [];
  private readonly results: Named[] = [];
  private readonly used = new Set<Named>();
  private lines: string[] = [];
  private nameCount = 0;

  constructor(readonly random: Dice) {}

  size(): number {
    return this.random.pick(SIZES);
  }

  shape(rank: number = this.random.between(0, 4)): number[] {
    const shape = this.random.several(rank, rank, () => this.size());
    return product(shape) <= MAX_ELEMENTS ? shape : this.shape(rank);
  }

  private named(type: Shaped): Named {
    return { ...type, name: `%v${this.nameCount++}` };
  }

  /** Floats are quarters, so that most sums and products are exact in any order. */
  private number(element: NumberType): number | bigint {
    const whole = this.random.between(-8, 8);
    return normalizer(element)(element instanceof FloatType ? whole / 4 : BigInt(whole)) as number | bigint;
  }

  argument(type: Shaped): Named {
    const value = this.named(type);
    this.args.push(value);
    this.inputs.push(ShapedData.generate(type.shape, () => this.number(type.element)));
    return value;
  }

  /** The same number everywhere. */
  constant(type: Shaped, number: number | bigint = this.number(type.element)): Named {
    const text = type.element === i1 ? Boolean(number) : isFloat(type) ? Number(number).toFixed(2) : number;
    const value = this.op("constant", [], type, { properties: { value: `dense<${text}> : ${typeOf(type)}` } });
    this.used.add(value);
    return value;
  }

  /** Mostly the latest value that `fits`, or else a new argument of `rank`. */
  any(fits: (value: Shaped) => boolean = (): boolean => true, rank?: number): Named {
    const fitting = this.results.filter((value) => fits(value) && (rank ?? value.shape.length) === value.shape.length);
    const latest = fitting.at(-1);
    if (latest && this.random.chance(0.9)) return this.random.chance(0.75) ? latest : this.random.pick(fitting);
    for (;;) {
      const type = { shape: this.shape(rank), element: this.random.pick(ELEMENTS) };
      if (fits(type)) return this.argument(type);
    }
  }

  like(type: Shaped): Named {
    const same = [...this.args, ...this.results].filter((value) => typeOf(value) === typeOf(type));
    if (same.length > 0 && this.random.chance(0.4)) return this.random.pick(same);
    return this.random.chance(0.15) ? this.constant(type) : this.argument(type);
  }

  op(name: string, operands: readonly Named[], type: Shaped, { properties = {}, regions = [] }: Extras = {}): Named {
    const result = this.named({ shape: type.shape, element: type.element });
    const entries = Object.entries(properties).map(([key, value]) => `${key} = ${value}`);
    const parts = [
      `${result.name} = "stablehlo.${name}"(${operands.map((operand) => operand.name).join(", ")})`,
      ...(entries.length > 0 ? [`{${entries.join(", ")}}`] : []),
    ];
    if (regions.length > 0) parts.splice(1, 0, `(${regions.join(", ")})`);
    this.lines.push(`${parts.join(" ")} : (${operands.map(typeOf).join(", ")}) -> ${typeOf(result)}`);
    for (const operand of operands) this.used.add(operand);
    this.results.push(result);
    return result;
  }

  /** A region of two scalars of `element`. What `body` makes is not seen outside. */
  scalarRegion(element: NumberType, body: (lhs: Named, rhs: Named) => Named): string {
    const outer = this.lines;
    const resultCount = this.results.length;
    const args = [0, 1].map(() => this.named({ shape: [], element }));
    this.lines = [`^bb0(${args.map((arg) => `${arg.name}: ${typeOf(arg)}`).join(", ")}):`];
    const result = body(args[0], args[1]);
    const text = `{\n${this.lines.join("\n")}\n"stablehlo.return"(${result.name}) : (${typeOf(result)}) -> ()\n}`;
    this.lines = outer;
    this.results.length = resultCount;
    return text;
  }

  /** The function, which returns whatever is not used. */
  finish(name: string): string {
    const returned = this.results.filter((value) => !this.used.has(value));
    const types = returned.map(typeOf).join(", ");
    return [
      `func.func @${name}(${this.args.map((arg) => `${arg.name}: ${typeOf(arg)}`).join(", ")}) -> (${types}) {`,
      ...this.lines,
      `"func.return"(${returned.map((value) => value.name).join(", ")}) : (${types}) -> ()`,
      "}",
    ].join("\n");
  }
}
