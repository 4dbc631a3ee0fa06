import { type Dialect, opsIn } from "../kit.ts";
import { parsersOf } from "../stablehlo/attribute-forms.ts";
import { fieldsReader, keywordReader, readerByCode } from "../stablehlo/bytecode.ts";
import * as ops from "./ops.ts";

const READERS = [
  keywordReader(ops.comparisonDirection),
  keywordReader(ops.comparisonType),
  fieldsReader(ops.raggedDimensions),
  keywordReader(ops.precision),
];

export const dialect: Dialect = {
  name: "chlo",
  ops: opsIn(ops),
  requires: ["stablehlo"],
  bytecode: { readAttribute: readerByCode(READERS, 0) },
  attributes: parsersOf([ops.comparisonDirection, ops.comparisonType, ops.precision, ops.raggedDimensions]),
};
