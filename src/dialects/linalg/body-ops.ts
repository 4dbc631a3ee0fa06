import { anyType, confined, defineOp, i64Attr, index, typesOf, variadic } from "../kit.ts";
import { loopSources, scalarTypeOf, shapeOf } from "./structured.ts";
import { firstVerdict } from "./verify-structured.ts";

const NOT_IN_STRUCTURED_OP = "expected parent op with LinalgOp interface";

export const Yield = defineOp("linalg.yield", {
  summary: "Gives the new element of each init of a structured op",
  operands: { values: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parse(p) {
    const start = p.offset;
    const refs = p.operands();
    const discardable = p.attrDict();
    return { values: p.resolveAll(refs, refs.length > 0 ? p.colonTypes() : [], start), discardable };
  },
  print(p, { op, values }) {
    if (values.length > 0) p.print` ${values}`;
    p.attrDict(op);
    if (values.length > 0) p.print` : ${typesOf(values)}`;
  },
  verify({ op: { parentOp }, values }) {
    if (parentOp?.regions.length !== 1) return "expected single non-empty parent region";
    const inits = parentOp.def.spec.structured && parentOp.ask("destinations");
    if (!inits) return NOT_IN_STRUCTURED_OP;
    if (inits.length !== values.length)
      return `expected number of yield values (${values.length}) to match the number of inits / outs operands of the enclosing LinalgOp (${inits.length})`;
    return firstVerdict(
      values,
      ({ type }, i) =>
        type !== scalarTypeOf(inits[i]) &&
        `type of yield operand ${i + 1} ('${type}') doesn't match the element type of the enclosing linalg.generic op ('${scalarTypeOf(inits[i])}')`,
    );
  },
});

export const Index = defineOp("linalg.index", {
  summary: "The current index of one loop of the enclosing structured op",
  attributes: { dim: confined(i64Attr, "whose minimum value is 0", (dim) => dim >= 0) },
  results: { result: index },
  traits: ["pure"],
  format: "$dim attr-dict `:` type($result)",
  verify({ op, dim }) {
    const loopCount = op.parentOp?.ask("structured")?.iteratorTypes.length;
    if (loopCount === undefined) return NOT_IN_STRUCTURED_OP;
    return (
      dim >= loopCount &&
      `expected dim (${dim}) to be lower than the number of loops (${loopCount}) of the enclosing LinalgOp`
    );
  },
  fold({ op, dim }) {
    const nest = op.parentOp?.ask("structured");
    const source = nest && loopSources(nest.indexingMaps)[dim][0];
    return nest && source && shapeOf(nest.op.operand(source.operand))[source.dim] === 1 && 0n;
  },
  evaluate: (_, { dim }, machine) => BigInt(machine.iteration[dim]),
});
