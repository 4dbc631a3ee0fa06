import { FLOAT_PREDICATES, INTEGER_PREDICATES } from "../arith/ops.ts";
import {
  type Attribute,
  type AttributeParser,
  anyAttr,
  attributeKind,
  confined,
  DialectAttr,
  defaulted,
  enumAttribute,
  flagsAttribute,
  IntegerAttr,
  i32,
  i64,
  integerEnum,
  optionalAttr,
  type RequiredKind,
} from "../kit.ts";

export const fastMathAttr = flagsAttribute(
  "llvm.fastmath",
  ["nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"],
  { summary: "LLVM fastmath flags", separator: ", ", all: "fast" },
);
export const fastmathFlags = defaulted(fastMathAttr, []);
export type FastMathFlags = ReturnType<typeof fastMathAttr.read>;

/** A set of flags that is stored as the bits of an integer. A flag may stand for several bits, and imply a later one. */
function bitFlags<const Flag extends string>(
  bits: Record<Flag, number>,
  { summary, open, separator, close }: { summary: string; open: string; separator: string; close: string },
): RequiredKind<readonly Flag[]> {
  const flags = Object.keys(bits) as Flag[];
  const read = ({ value }: IntegerAttr): Flag[] => {
    let left = Number(value);
    return flags.filter((flag) => {
      const isSet = (left & bits[flag]) === bits[flag];
      if (isSet) left &= ~bits[flag];
      return isSet;
    });
  };
  const write = (set: readonly Flag[]): Attribute =>
    IntegerAttr.get(
      i32,
      set.reduce((mask, flag) => mask | bits[flag], 0),
    );
  const parse = (p: AttributeParser, _name: string, isRequired: boolean): Attribute | undefined => {
    if (!isRequired && !p.atKeyword) return undefined;
    if (open) p.expect(open);
    const set: Flag[] = [];
    do {
      const flag = p.optionalKeyword([...flags, "none"]) ?? p.failOp(`expected one of: ${flags.join(", ")}, none`);
      if (flag !== "none") set.push(flag as Flag);
    } while (p.eat(separator.trim()));
    if (close) p.expect(close);
    return write(set);
  };
  const test = (attribute: IntegerAttr): boolean => attribute === write(read(attribute));
  const spell = (attribute: IntegerAttr): string => open + (read(attribute).join(separator) || "none") + close;
  return { ...attributeKind(IntegerAttr, summary, { test, read, write }), syntax: { parse, spell } };
}

export const overflowFlags = defaulted(
  bitFlags({ nsw: 1, nuw: 2 }, { summary: "LLVM integer overflow flags", open: "<", separator: ", ", close: ">" }),
  [],
);
export const OVERFLOW = "(`overflow` `` $overflowFlags^)?";

export const noWrapFlags = defaulted(
  bitFlags({ inbounds: 3, nusw: 2, nuw: 4 }, { summary: "LLVM GEP flags", open: "", separator: "|", close: "" }),
  [],
);

/** An enumeration whose cases are written in quotes. */
function quotedEnum<const Case extends string>(cases: readonly Case[], summary: string): RequiredKind<Case> {
  const kind = integerEnum(i64, cases, summary);
  const parse = (p: AttributeParser, name: string): Attribute | undefined => kind.syntax?.parse(p, name, true);
  return { ...kind, syntax: { parse, spell: (attribute) => `"${kind.read(attribute)}"` } };
}

export const integerPredicate = quotedEnum(INTEGER_PREDICATES, "llvm.icmp comparison predicate");
/** As arith's, but for "_false" and "_true". */
export const floatPredicate = quotedEnum(
  FLOAT_PREDICATES.map((each) => (each === "true" || each === "false" ? (`_${each}` as const) : each)),
  "llvm.fcmp comparison predicate",
);

// biome-ignore format: a table
export const LINKAGES = [
  "external", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr",
  "appending", "internal", "private", "extern_weak", "common",
] as const;
export const linkageAttr = enumAttribute("llvm.linkage", LINKAGES, "LLVM Linkage specification");

// biome-ignore format: a table
export const CONVENTIONS = [
  "ccc", "fastcc", "coldcc", "tailcc", "swiftcc", "preserve_mostcc", "preserve_allcc",
  "x86_stdcallcc", "x86_fastcallcc", "x86_vectorcallcc", "x86_64_sysvcc", "win64cc", "spir_funccc", "spir_kernelcc",
] as const;
export const conventionAttr = enumAttribute("llvm.cconv", CONVENTIONS, "LLVM Calling Convention specification");

export const TAIL_CALLS = ["none", "notail", "musttail", "tail"] as const;
export const tailCallAttr = enumAttribute("llvm.tailcallkind", TAIL_CALLS, "LLVM Tail Call Kind specification");

export const VISIBILITIES = ["", "hidden", "protected"] as const;
export const visibility = defaulted(integerEnum(i64, VISIBILITIES, "LLVM GlobalValue Visibility"), "");
export const UNNAMED_ADDRESSES = ["", "local_unnamed_addr", "unnamed_addr"] as const;
export const unnamedAddress = optionalAttr(integerEnum(i64, UNNAMED_ADDRESSES, "LLVM GlobalValue UnnamedAddr"));

/** LLVM leaves the number 3 unused. */
const ORDERINGS = ["not_atomic", "unordered", "monotonic", "", "acquire", "release", "acq_rel", "seq_cst"] as const;
export const ordering = confined(
  integerEnum(i64, ORDERINGS, "Atomic ordering"),
  "for LLVM's memory model",
  (name) => name !== "",
);

// biome-ignore format: a table
export const ATOMIC_KINDS = [
  "xchg", "add", "sub", "_and", "nand", "_or", "_xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
  "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
] as const;
export const atomicKind = integerEnum(i64, ATOMIC_KINDS, "llvm.atomicrmw binary operations");

export const roundingMode = integerEnum(
  i64,
  ["towardzero", "tonearest", "upward", "downward", "tonearestaway"],
  "LLVM Rounding Mode",
);
export const exceptionBehavior = integerEnum(i64, ["ignore", "maytrap", "strict"], "LLVM Exception Behavior");

/** A hint or a piece of metadata, which is kept as it is written and changes no value. */
export const hint = optionalAttr(anyAttr);

export const zeroAttr: DialectAttr = DialectAttr.get("llvm", "zero");
export const undefAttr: DialectAttr = DialectAttr.get("llvm", "undef");
export const poisonAttr: DialectAttr = DialectAttr.get("llvm", "poison");

export const attributeParsers: Record<string, (p: AttributeParser) => Attribute> = {
  fastmath: fastMathAttr.parseBody,
  linkage: linkageAttr.parseBody,
  cconv: conventionAttr.parseBody,
  tailcallkind: tailCallAttr.parseBody,
  zero: () => zeroAttr,
  undef: () => undefAttr,
  poison: () => poisonAttr,
};
