import { constantInt, producer, type Rule, rule } from "../kit.ts";
import { AddI, constant, fitsSigned, fitsUnsigned, unsigned, widthOf } from "./ops.ts";

/** (x + c) + d -> x + (c + d). A flag survives if both additions had it and c + d itself does not wrap. */
const addConstants = rule("add-constants", AddI, {
  match({ lhs, rhs }) {
    const inner = producer(lhs, AddI);
    const [c, d] = [constantInt(inner?.rhs), constantInt(rhs)];
    return inner && c !== undefined && d !== undefined && { inner, c, d };
  },
  build({ inner, c, d }, b, { rhs, overflowFlags }) {
    const width = widthOf(rhs);
    const holds = { nsw: fitsSigned(width, c + d), nuw: fitsUnsigned(width, unsigned(width, c) + unsigned(width, d)) };
    const kept = overflowFlags.filter((flag) => inner.overflowFlags.includes(flag) && holds[flag]);
    return b.create(AddI, { lhs: inner.lhs, rhs: constant(b, rhs.type, c + d), overflowFlags: kept });
  },
});

export const integerRules: readonly Rule[] = [addConstants];
