import * as arith from "../../dialects/arith/ops.ts";
import type { Int } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import { CarriedInteger, type Form } from "./carriers.ts";
import type { Conversion, Conversions } from "./conversion.ts";
import { highProductSigned, highProductUnsigned } from "./integers.ts";

/** The same op on the carriers, given the forms that it needs and the form that it then gives. */
const inForms =
  (result: Form, lhs: Form = result, rhs: Form = lhs): Conversion =>
  ({ op, integers: [a, b] }): CarriedInteger =>
    CarriedInteger.inForm(result, a.width, b ? a[lhs].binary(op.def, b[rhs]) : a[lhs].unary(op.def));

const [wrapping, unsigned, signed] = [inForms("bits"), inForms("unsigned"), inForms("signed")];

/** For an op that treats each bit alike: the form that both operands have at hand. */
export function sharedForm(a: CarriedInteger, b: CarriedInteger): Form {
  return (["unsigned", "signed"] as const).find((form) => a.has(form) && b.has(form)) ?? "bits";
}

const bitwise: Conversion = (site) => inForms(sharedForm(site.integers[0], site.integers[1]))(site);

const and: Conversion = (site) =>
  site.integers.some((x) => x.has("unsigned")) ? inForms("unsigned", "bits")(site) : bitwise(site);

const compare: Conversion = ({ op, integers: [a, b] }) => {
  const { predicate } = arith.CmpI.view(op);
  // Sign extension keeps the unsigned order too.
  const form = predicate[0] === "s" || sharedForm(a, b) === "signed" ? "signed" : "unsigned";
  return a[form].is(predicate, b[form]);
};

const extendedProduct =
  (form: Form, highProduct: (a: Int, b: Int) => Int): Conversion =>
  ({ integers: [a, b] }): CarriedInteger[] => {
    const product = a[form].mul(b[form]);
    const above = product.shru(a.width);
    const high = a.width <= a.padding ? above : above.or(highProduct(a[form], b[form]).shl(a.padding));
    return [product, high].map((bits) => new CarriedInteger(a.width, bits));
  };

const resize =
  (form: Form): Conversion =>
  ({ op, integers: [x] }): CarriedInteger =>
    x.resize(op.result.type, form);

export const INTEGER_CONVERSIONS: Conversions = {
  "arith.addi": wrapping,
  "arith.subi": wrapping,
  "arith.muli": wrapping,
  "arith.divui": unsigned,
  "arith.ceildivui": unsigned,
  "arith.remui": unsigned,
  "arith.maxui": unsigned,
  "arith.minui": unsigned,
  "arith.shrui": unsigned,
  "math.ctpop": unsigned,
  "arith.divsi": signed,
  "arith.ceildivsi": signed,
  "arith.floordivsi": signed,
  "arith.remsi": signed,
  "arith.maxsi": signed,
  "arith.minsi": signed,
  "arith.shrsi": inForms("signed", "signed", "unsigned"),
  "arith.shli": inForms("bits", "bits", "unsigned"),
  "math.absi": inForms("unsigned", "signed"),
  "math.ipowi": inForms("bits", "signed"),
  "arith.andi": and,
  "arith.ori": bitwise,
  "arith.xori": bitwise,
  "arith.cmpi": compare,
  "math.ctlz": ({ integers: [x] }) =>
    CarriedInteger.inForm("unsigned", x.width, x.unsigned.unary(math.CountLeadingZeros).sub(x.padding)),
  "math.cttz": ({ integers: [x] }) =>
    CarriedInteger.inForm("unsigned", x.width, x.bits.or(2 ** x.width).unary(math.CountTrailingZeros)),
  "arith.addui_extended": ({ integers: [a, b] }) => {
    const sum = a.unsigned.add(b.unsigned);
    return [new CarriedInteger(a.width, sum), sum.hasBit(a.width)];
  },
  "arith.mului_extended": extendedProduct("unsigned", highProductUnsigned),
  "arith.mulsi_extended": extendedProduct("signed", highProductSigned),
  "arith.trunci": resize("bits"),
  "arith.extui": resize("unsigned"),
  "arith.extsi": resize("signed"),
  "arith.index_castui": resize("unsigned"),
  "arith.index_cast": resize("signed"),
};
