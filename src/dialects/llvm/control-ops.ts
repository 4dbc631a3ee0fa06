import * as cf from "../cf/ops.ts";
import { parseCase, parseTarget, printCase, printTarget } from "../cf/switch-op.ts";
import { anyInteger, defineOp, i32ArrayAttr, optionalAttr, UndefinedBehavior } from "../kit.ts";
import { hint } from "./attributes.ts";

// The branches are those of `cf`, under other names.

export const Br = defineOp("llvm.br", {
  ...cf.Branch.spec,
  attributes: { loop_annotation: hint },
});

export const CondBr = defineOp("llvm.cond_br", {
  ...cf.CondBranch.spec,
  attributes: { branch_weights: optionalAttr(i32ArrayAttr), loop_annotation: hint },
});

export const Switch = defineOp("llvm.switch", {
  ...cf.Switch.spec,
  parse(p) {
    const ref = p.operand();
    p.expect(":");
    const flag = p.resolve(ref, p.typeOfKind(anyInteger)).as(anyInteger);
    p.expect(",");
    const fallback = parseTarget(p);
    const cases = p.list("[", () => parseCase(p));
    return { ...cf.switchFields(flag, fallback, cases), discardable: p.attrDict() };
  },
  print(p, view) {
    const { op, flag, defaultDestination, defaultOperands } = view;
    p.print` ${flag} : ${flag.type},`;
    printTarget(p, { block: defaultDestination, args: defaultOperands });
    p.write(" [");
    for (const [i, each] of cf.switchCases(view).entries()) {
      if (i > 0) p.write(",");
      printCase(p, each.value, each);
    }
    p.newline();
    p.write("]");
    p.attrDict(op, ["case_values", "case_operand_segments"]);
  },
});

export const Unreachable = defineOp("llvm.unreachable", {
  summary: "Ends a block that control never reaches",
  traits: ["terminator"],
  format: "attr-dict",
  evaluate() {
    throw new UndefinedBehavior("was reached");
  },
});
