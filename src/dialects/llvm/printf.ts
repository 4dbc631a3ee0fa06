import { type FloatStyle, printedFloat } from "../../ir/printf-numbers.ts";
import { type Data, NoSemantics, poison, UndefinedBehavior } from "../kit.ts";

const CONVERSION = /%([-+ 0]*)(\d{0,4})(?:\.(\d{0,3}))?(hh|h|ll|l|z|j|t)?(.?)/gs;
const WIDTHS: Readonly<Record<string, number>> = { hh: 8, h: 16, "": 32 };
const RADIXES: Readonly<Record<string, number>> = { d: 10, i: 10, u: 10, x: 16, o: 8 };

interface Conversion {
  readonly letter: string;
  readonly precision: number | undefined;
  /** Of an integer. */
  readonly bits: number;
}

function spell(argument: Data, { letter, precision, bits }: Conversion, stringAt: (address: bigint) => string): string {
  if (argument === poison) return "poison";
  if (typeof argument === "number" && /[efg]/.test(letter))
    return printedFloat(argument, letter as FloatStyle, precision);
  if (typeof argument !== "bigint" || /[efg]/.test(letter))
    throw new UndefinedBehavior(`passes an argument of the wrong type for '%${letter}'`);
  if (letter === "s") return stringAt(argument).slice(0, precision);
  if (letter === "c") return String.fromCharCode(Number(BigInt.asUintN(8, argument)));
  if (letter === "p") return `0x${BigInt.asUintN(64, argument).toString(16)}`;
  const number = /[di]/.test(letter) ? BigInt.asIntN(bits, argument) : BigInt.asUintN(bits, argument);
  return number.toString(RADIXES[letter]).replace(/\w+/, (digits) => digits.padStart(precision ?? 1, "0"));
}

function padded(text: string, flags: string, width: number): string {
  if (flags.includes("-")) return text.padEnd(width);
  const [, sign, digits] = (flags.includes("0") && /^([-+ ]?)([\da-f][\w.+-]*)$/.exec(text)) || [];
  return digits ? sign + digits.padStart(width - sign.length, "0") : text.padStart(width);
}

/** What C's `printf` prints. */
export function formatted(format: string, args: readonly Data[], stringAt: (address: bigint) => string): string {
  let next = 0;
  return format.replace(CONVERSION, (whole, flags: string, width: string, decimals, length, written: string) => {
    if (whole === "%%") return "%";
    if (!/^[diuxXoeEfFgGscp]$/.test(written)) throw new NoSemantics(`the interpreter's printf lacks '${whole}'`);
    if (next === args.length) throw new UndefinedBehavior(`passes no argument for '${whole}'`);
    const letter = written.toLowerCase();
    const precision = decimals === undefined ? undefined : Number(decimals);
    const text = spell(args[next++], { letter, precision, bits: WIDTHS[length ?? ""] ?? 64 }, stringAt);
    const sign =
      /[diefg]/.test(letter) && text[0] !== "-" ? (["+", " "].find((each) => flags.includes(each)) ?? "") : "";
    const field = padded(sign + text, flags, Number(width));
    return letter === written ? field : field.toUpperCase();
  });
}
