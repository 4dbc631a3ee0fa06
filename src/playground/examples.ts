import changedType from "./examples/changed-type.mlir";
import classifier from "./examples/classifier.mlir";
import sharedProducer from "./examples/shared-producer.mlir";
import sunkProducer from "./examples/sunk-producer.mlir";
import wrongOperand from "./examples/wrong-operand.mlir";
import { DEFAULT_SETTINGS, type Session } from "./session.ts";

function example(name: string, text: string, rest: Partial<Session> = {}): Session {
  return { ...DEFAULT_SETTINGS, name, text, ...rest };
}

export const EXAMPLES: Readonly<Record<string, Session>> = {
  "A small classifier": example("classifier.mlir", classifier),
  "Fault 1: a fold that changes a type": example("changed-type.mlir", changedType),
  "Fault 2: an operand of the wrong kind": example("wrong-operand.mlir", wrongOperand),
  "Fault 3: a producer with two users": example("shared-producer.mlir", sharedProducer, {
    demoteI64: true,
    view: "Run",
  }),
  "Fault 3, gone wrong: a use before its definition": example("sunk-producer.mlir", sunkProducer, { view: "Graph" }),
};
