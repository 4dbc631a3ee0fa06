// What JAX writes of Shardy, to say how values lie across devices. On one device, none of it changes a result.
import { type Attribute, anyTensor, type Directive, defineOp, symbolNameAttr } from "../kit.ts";
import { hintAttribute, type NamedKind } from "../stablehlo/attribute-forms.ts";

export const mesh = hintAttribute("sdy.mesh");
export const sharding = hintAttribute("sdy.sharding");

/** While bytecode is read, another attribute stands in its place. */
const orSkipped = (kind: NamedKind<string>): NamedKind<string> => ({ ...kind, isStorable: undefined });

/** The attribute without its name. */
const bare = (kind: NamedKind<string>): { Bare: Directive } => ({
  Bare: {
    parse: (p) => [kind.parseBody(p)],
    print: (p, attribute: Attribute) => p.write(kind.read(attribute)),
  },
});

export const Mesh = defineOp("sdy.mesh", {
  summary: "Names a grid of devices",
  attributes: { sym_name: symbolNameAttr, mesh: orSkipped(mesh) },
  format: "$sym_name `=` custom<Bare>($mesh) attr-dict",
  directives: bare(mesh),
});

export const PLACEMENTS = ["sharding_constraint", "reshard"].map((name) =>
  defineOp(`sdy.${name}`, {
    summary: "Its operand, laid across devices in some way",
    operands: { input: anyTensor },
    attributes: { sharding: orSkipped(sharding) },
    results: { result: anyTensor },
    traits: ["pure", "sameOperandsAndResultType"],
    format: "$input custom<Bare>($sharding) attr-dict `:` type($result)",
    directives: bare(sharding),
  }),
);
