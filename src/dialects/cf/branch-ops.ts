import {
  anyType,
  bool,
  defineOp,
  i32ArrayAttr,
  Jump,
  optionalAttr,
  plainError,
  stringAttr,
  UndefinedBehavior,
  variadic,
  writes,
} from "../kit.ts";

export const Assert = defineOp("cf.assert", {
  summary: "Stops the program with a message unless a condition holds",
  operands: { arg: bool },
  attributes: { msg: stringAttr },
  format: "$arg `,` $msg attr-dict",
  effects: () => [writes()],
  evaluate({ arg }, { msg }) {
    if (!arg) throw new UndefinedBehavior(`failed: ${msg}`);
    return undefined;
  },
});

export const Branch = defineOp("cf.br", {
  summary: "Jumps to a block",
  operands: { destOperands: variadic(anyType) },
  successors: { dest: "block" },
  traits: ["pure", "terminator"],
  format: "$dest (`(` $destOperands^ `:` type($destOperands) `)`)? attr-dict",
  successorOperands: ({ op }) => [{ start: 0, count: op.operandCount }],
  retarget:
    ({ op }) =>
    ([{ block, args }]): void =>
      op.def.update(op, { dest: block, destOperands: args }),
  evaluate: ({ destOperands }) => new Jump(0, destOperands),
});

export const CondBranch = defineOp("cf.cond_br", {
  summary: "Jumps to one of two blocks",
  operands: { condition: bool, trueDestOperands: variadic(anyType), falseDestOperands: variadic(anyType) },
  attributes: { branch_weights: optionalAttr(i32ArrayAttr) },
  successors: { trueDest: "block", falseDest: "block" },
  traits: ["pure", "terminator"],
  format:
    "$condition (`weights` `(` $branch_weights^ `)`)? `,`" +
    "$trueDest (`(` $trueDestOperands^ `:` type($trueDestOperands) `)`)? `,`" +
    "$falseDest (`(` $falseDestOperands^ `:` type($falseDestOperands) `)`)? attr-dict",
  verify({ op, branch_weights: weights }) {
    if (!weights?.length) return undefined;
    if (weights.length !== 2)
      return plainError(op, `expects number of branch weights to match number of successors: ${weights.length} vs 2`);
    return weights.every((weight) => weight === 0) && plainError(op, "branch weights cannot all be zero");
  },
  successorOperands: ({ op }) => [
    op.def.operandRange(op, "trueDestOperands"),
    op.def.operandRange(op, "falseDestOperands"),
  ],
  retarget:
    ({ op }) =>
    ([yes, no]): void =>
      op.def.update(op, {
        trueDest: yes.block,
        trueDestOperands: yes.args,
        falseDest: no.block,
        falseDestOperands: no.args,
      }),
  evaluate: ({ condition, trueDestOperands, falseDestOperands }) =>
    condition ? new Jump(0, trueDestOperands) : new Jump(1, falseDestOperands),
});
