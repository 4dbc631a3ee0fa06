import { type Attribute, type AttributeParser, type Dialect, defineDiscardableAttribute, opsIn } from "./kit.ts";
import * as bufferization from "./ops/bufferization.ts";
import * as debug from "./ops/debug.ts";
import * as layouts from "./ops/layouts.ts";
import * as linalgPatterns from "./ops/linalg-patterns.ts";
import * as lists from "./ops/lists.ts";
import * as matching from "./ops/matching.ts";
import * as navigation from "./ops/navigation.ts";
import * as passes from "./ops/passes.ts";
import * as scf from "./ops/scf.ts";
import * as sequences from "./ops/sequences.ts";
import * as structured from "./ops/structured.ts";
import * as tiling from "./ops/tiling.ts";
import * as transfers from "./ops/transfers.ts";
import * as unrolling from "./ops/unrolling.ts";
import * as vector from "./ops/vector.ts";
import * as vectorization from "./ops/vectorization.ts";
import { verifyNoRecursion } from "./recursion.ts";
import { typeParsers } from "./types.ts";

const TOPICS = [
  // Handles and control
  debug,
  lists,
  matching,
  navigation,
  passes,
  sequences,
  // Tiling and fusion
  tiling,
  // Linalg and tensors
  layouts,
  linalgPatterns,
  structured,
  transfers,
  vectorization,
  // Loops and buffers
  bufferization,
  scf,
  unrolling,
  // Vectors
  vector,
];

defineDiscardableAttribute(sequences.WITH_NAMED_SEQUENCE, verifyNoRecursion);

function parseParamOperand(p: AttributeParser): Attribute {
  for (const token of ["<", "index", "="]) p.expect(token);
  const position = p.integer();
  p.optionalColonTypes();
  p.expect(">");
  return passes.paramOperand(position);
}

export const dialect: Dialect = {
  name: "transform",
  ops: opsIn(...TOPICS),
  types: typeParsers,
  attributes: { param_operand: parseParamOperand },
  adviceOnUnknownOps: "docs/transform.md lists the transform ops that Tessera has",
};
