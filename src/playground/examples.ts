import matmul from "../../examples/tutorial/matmul.mlir";
import changedType from "./examples/changed-type.mlir";
import classifier from "./examples/classifier.mlir";
import sharedProducer from "./examples/shared-producer.mlir";
import sunkProducer from "./examples/sunk-producer.mlir";
import wrappingProduct from "./examples/wrapping-product.mlir";
import wrongOperand from "./examples/wrong-operand.mlir";
import { DEFAULT_SETTINGS, type Session } from "./session.ts";

function example(name: string, text: string, rest: Partial<Session> = {}): Session {
  return { ...DEFAULT_SETTINGS, name, text, ...rest };
}

/** The steps of docs/tutorial.md. */
const TO_LLVM = `transform-interpreter, test-transform-dialect-erase-schedule,
  one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},
  buffer-deallocation-pipeline, convert-vector-to-scf{full-unroll}, lower-affine, convert-scf-to-cf,
  convert-vector-to-llvm, convert-to-llvm, reconcile-unrealized-casts`.replace(/\s+/g, " ");

export const EXAMPLES: Readonly<Record<string, Session>> = {
  "A small classifier": example("classifier.mlir", classifier),
  "The compiler's decisions": example("classifier.mlir", classifier, { pipeline: "compile" }),
  "A matmul, down to LLVM IR": example("matmul.mlir", matmul, { pipeline: TO_LLVM, view: "LLVM IR" }),
  "Fault 1: a fold that changes a type": example("changed-type.mlir", changedType, { pipeline: "broken-extract" }),
  "Fault 2: an operand of the wrong kind": example("wrong-operand.mlir", wrongOperand, { pipeline: "broken-extent" }),
  "Fault 3: a producer with two users": example("shared-producer.mlir", sharedProducer, {
    pipeline: "broken-fusion",
    demoteI64: true,
  }),
  "Fault 4: a rule that changes a value": example("wrapping-product.mlir", wrappingProduct, {
    pipeline: "canonicalize, broken-division, cse",
    verifyValues: true,
  }),
  "Invalid IR: a use before its definition": example("sunk-producer.mlir", sunkProducer, { view: "Graph" }),
};
