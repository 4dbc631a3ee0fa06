import {
  ArrayAttr,
  type Attribute,
  type Block,
  type Dialect,
  DictionaryAttr,
  type Operation,
  opsIn,
  UnitAttr,
} from "../kit.ts";
import { hintAttribute, parsersOf } from "../stablehlo/attribute-forms.ts";
import * as ops from "./ops.ts";

const withoutOwn = ({ entries }: DictionaryAttr): DictionaryAttr =>
  DictionaryAttr.get(entries.filter(([name]) => !name.startsWith("sdy.")));

/** Those of an op, and of a function's arguments and results. */
function dropAttributes(op: Operation): void {
  op.setAttributes(op.properties, withoutOwn(op.attributes));
  for (const name of ["arg_attrs", "res_attrs"]) {
    const lists = op.attribute(name);
    if (lists instanceof ArrayAttr)
      op.setAttribute(
        name,
        ArrayAttr.get(lists.items.map((each) => (each instanceof DictionaryAttr ? withoutOwn(each) : each))),
      );
  }
}

/** Bytecode's attributes are skipped, so they go, as do the ops that held them, with the casts between them and VHLO's types. */
function dropPlacements(block: Block): void {
  const isIdleCast = (op: Operation): boolean =>
    op.name === "builtin.unrealized_conversion_cast" &&
    op.operandCount === 1 &&
    op.operand(0).type === op.results[0]?.type;
  block.walk(dropAttributes);
  const found: Operation[] = [];
  block.walk((op) => op.def.isRegistered && (op.def.dialect === "sdy" || isIdleCast(op)) && found.push(op));
  for (const op of found) if (op.operandCount === op.resultCount) op.replaceWith(op.operands);
}

export const dialect: Dialect = {
  name: "sdy",
  isPartial: true,
  ops: opsIn(ops),
  requires: ["stablehlo"],
  attributes: parsersOf([
    ops.mesh,
    ops.sharding,
    ...["sdy.sharding_per_value", "sdy.op_sharding_rule"].map(hintAttribute),
  ]),
  bytecode: {
    readAttribute(d): Attribute {
      d.bytes(d.end - d.offset);
      return UnitAttr.instance;
    },
    upgrade: dropPlacements,
  },
};
