// A pass that computes sums and products of i16 in the low bits of an i32, as a machine without 16-bit registers must.
import {
  applyConversion,
  arith,
  conversionRule,
  definePass,
  i16,
  i32,
  type Pass,
  signlessInteger,
  TypeConverter,
} from "tessera-mlir";

const types = new TypeConverter({
  name: "widen",
  convert: (type) => (type === i16 ? i32 : type),
  materializeTarget(inputs) {
    return (b) => b.create(arith.ExtUI, { in: inputs[0].as(signlessInteger), out: i32 });
  },
  materializeSource(inputs) {
    return (b) => b.create(arith.TruncI, { in: inputs[0].as(signlessInteger), out: i16 });
  },
});

const rules = [arith.AddI, arith.MulI].map((def) =>
  conversionRule(`widen-${def.name}`, def, {
    build: ({ lhs, rhs }, b, site) =>
      b.create(def, { lhs: site.value(lhs).as(signlessInteger), rhs: site.value(rhs).as(signlessInteger) }),
  }),
);

const widen = definePass({
  name: "widen",
  summary: "Adds and multiplies i16 as i32",
  requires: ["arith"],
  run(root, rewriter) {
    applyConversion(rewriter, root, {
      types,
      rules,
      target: { isLegal: (op) => (op.def !== arith.AddI && op.def !== arith.MulI) || types.keepsTypesOf(op) },
    });
  },
});

export const passes: readonly Pass[] = [widen];
