import { keywordOrString } from "../../ir/spelling.ts";
import {
  type Attribute,
  type AttributeParser,
  confined,
  DialectAttr,
  type DialectKind,
  DictionaryAttr,
  defaulted,
  denseArrayKind,
  enumAttribute,
  i64,
  type NamedAttribute,
  type Operation,
  type OpParser,
  type OpPrinter,
  type RequiredKind,
  required,
  typesOf,
} from "../kit.ts";

const nanModeAttr = enumAttribute("tosa.nan_mode", ["PROPAGATE", "IGNORE"], "Supported NaN propagation strategies");
export const nanMode = defaulted(nanModeAttr, "PROPAGATE");
export const resizeMode = enumAttribute(
  "tosa.resize_mode",
  ["NEAREST_NEIGHBOR", "BILINEAR"],
  "Supported resize/upsampling strategies",
);
export const roundingMode = enumAttribute(
  "tosa.rounding_mode",
  ["SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"],
  "Supported rounding modes",
);
export const blockSize = enumAttribute("tosa.block_size", ["BLOCK_SIZE_32"], "Block size for the block_scaled formats");
export const BLOCK_SIZE = 32;

export const integers = (count: number): RequiredKind<readonly number[]> =>
  confined(denseArrayKind(i64), `with exactly ${count} elements`, ({ length }) => length === count);

/** By the name of the op's attribute. */
const ENUMS = new Map<string, DialectKind<string>>([
  ["nan_mode", nanModeAttr],
  ["mode", resizeMode],
  ["rounding_mode", roundingMode],
  ["block_size", blockSize],
]);

/** An attribute that only describes the target. Its text is kept. */
const described =
  (mnemonic: string) =>
  (p: AttributeParser): Attribute =>
    DialectAttr.get("tosa", mnemonic + p.balancedText());

const DESCRIPTIONS = [
  "target_env",
  "conv_quant",
  "matmul_quant",
  "pad_quant",
  "unary_quant",
  "prof",
  "ext",
  "level",
  "specification_version",
];

export const attributeParsers: Readonly<Record<string, (p: AttributeParser) => Attribute>> = {
  nan_mode: nanModeAttr.parseBody,
  resize_mode: resizeMode.parseBody,
  rounding_mode: roundingMode.parseBody,
  block_size: blockSize.parseBody,
  ...Object.fromEntries(DESCRIPTIONS.map((mnemonic) => [mnemonic, described(mnemonic)])),
};

/** What nearly every op has. */
export const plain = { traits: ["pure"], format: "operands attr-dict `:` functional-type(operands, results)" } as const;

function parseEntry(p: OpParser): NamedAttribute {
  const name = p.optionalString() ?? p.keyword();
  p.expect("=");
  const start = p.offset;
  const kind = ENUMS.get(name);
  const word = kind && p.optionalKeyword();
  if (!kind || word === undefined) return [name, p.attribute()];
  if (!kind.choices?.includes(word)) p.failOp(`invalid ${name} value: ${word}`, start);
  return [name, required(kind.write(word), "attribute")];
}

/** As `plain`, but the cases of an enumeration are bare words, as in `{nan_mode = IGNORE}`. */
export const withEnums = {
  traits: ["pure"],
  parse(p: OpParser): { discardable: DictionaryAttr } {
    const { operandGroups, resultGroups } = required(p.customOp, "op");
    const start = p.offset;
    const refs = p.operands();
    const discardable = DictionaryAttr.get(p.optionalList("{", () => parseEntry(p)));
    p.expect(":");
    const { inputs, results } = p.functionType();
    const operands = p.resolveAll(refs, inputs, start);
    if (operands.length !== operandGroups.list.length || results.length !== resultGroups.list.length)
      p.failOp(`expected ${operandGroups.list.length} operands and ${resultGroups.list.length} results`, start);
    return {
      ...Object.fromEntries(operandGroups.list.map(({ name }, i) => [name, operands[i]])),
      ...Object.fromEntries(resultGroups.list.map(({ name }, i) => [name, results[i]])),
      discardable,
    };
  },
  print(p: OpPrinter, { op }: { readonly op: Operation }): void {
    p.print` ${op.operands}`;
    const shown = op.allAttributes.filter(([name, value]) => name !== "nan_mode" || value !== nanMode.defaultValue);
    if (shown.length > 0) {
      p.write(" {");
      p.separated(shown, ([name, value]) => {
        const kind = ENUMS.get(name);
        p.print`${keywordOrString(name)} = ${kind?.test(value) ? kind.read(value) : value}`;
      });
      p.write("}");
    }
    p.write(" : ");
    p.functionType(typesOf(op.operands), typesOf(op.results));
  },
} as const;
