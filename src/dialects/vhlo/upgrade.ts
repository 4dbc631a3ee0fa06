import * as func from "../func/ops.ts";
import {
  type AnyOpDef,
  ArrayAttr,
  type Attribute,
  type Block,
  Builder,
  DenseArrayAttr,
  DenseElementsAttr,
  DiagnosticError,
  IntegerAttr,
  IntegerType,
  NoneType,
  Operation,
  opError,
  Region,
  range,
  StringAttr,
  SymbolRefAttr,
  TypeAttr,
  typesOf,
  UnitAttr,
} from "../kit.ts";
import { ALGORITHM_FIELDS, algorithmOf, channelHandle, precisions, resultAccuracy } from "../stablehlo/attributes.ts";
import { convolutionDimensions, layoutsOf, NO_CONVOLUTION_DIMENSIONS } from "../stablehlo/convolution-dimensions.ts";
import * as hlo from "../stablehlo/ops.ts";
import { CURRENT_OPS } from "./ops.ts";

/** Far more than any list of dimensions, and so few that a splat can be expanded. */
const MAX_LIST = 1 << 16;

function asArray(attribute: Attribute | undefined): DenseArrayAttr | undefined {
  if (!(attribute instanceof DenseElementsAttr)) return undefined;
  const { rank, element, elementCount } = attribute.type;
  if (rank !== 1 || !(element instanceof IntegerType) || elementCount > MAX_LIST) return undefined;
  return DenseArrayAttr.get(
    element,
    range(elementCount).map((i) => attribute.part(attribute.isSplat ? 0 : i)),
  );
}

function asSymbols(attribute: Attribute): Attribute {
  if (attribute instanceof ArrayAttr) return ArrayAttr.get(attribute.items.map(asSymbols));
  return attribute instanceof StringAttr ? SymbolRefAttr.get(attribute.value) : attribute;
}

/** The fields of `empty`, each from the attribute of its name. */
function fieldsFrom<T extends object>(op: Operation, empty: T): T {
  const entries = Object.entries(empty).map(([name, absent]) => {
    const value = op.attribute(name);
    if (typeof absent === "number") return [name, value instanceof IntegerAttr ? Number(value.value) : absent];
    return [name, asArray(value)?.numbers ?? absent];
  });
  return Object.fromEntries(entries);
}

function algorithmFrom(op: Operation): Attribute | undefined {
  const fields = ALGORITHM_FIELDS.map((name) => op.attribute(name));
  if (fields.some((value) => !value || value === TypeAttr.get(NoneType.instance))) return undefined;
  return algorithmOf(fields.map((value) => String(value).replace(/ : \w+$/, "")));
}

/** What VHLO has where StableHLO leaves an optional attribute out. */
const DEFAULTS = [
  ArrayAttr.get([]),
  StringAttr.get(""),
  IntegerAttr.bool(false),
  precisions.write(["DEFAULT", "DEFAULT"]),
  resultAccuracy.write("<mode = #stablehlo.result_accuracy_mode<DEFAULT>>"),
];

/** The attribute in `slot` of `def`, from those of the versioned `op`. */
function upgraded(op: Operation, def: AnyOpDef, slot: number): Attribute | undefined {
  const kind = def.attributeKinds[slot];
  const name = def.attributeNames[slot];
  if ("empty" in kind) return kind.write(fieldsFrom(op, kind.empty as object));
  if (kind === convolutionDimensions) return kind.write(layoutsOf(fieldsFrom(op, NO_CONVOLUTION_DIMENSIONS)));
  if (name === "algorithm") return algorithmFrom(op);
  if (name === "channel_handle") {
    const { channel_id, channel_type } = fieldsFrom(op, { channel_id: 0, channel_type: 0 });
    if (channel_id === 0 && kind.presence !== "required") return undefined;
    return channelHandle.write(`<handle = ${channel_id}, type = ${channel_type}>`);
  }
  const value = op.attribute(name);
  if (!value || (kind.presence !== "required" && DEFAULTS.includes(value))) return undefined;
  if (name === "use_global_device_ids") return UnitAttr.instance;
  return [value, asArray(value), asSymbols(value)].find((each) => each && kind.test(each)) ?? value;
}

function upgradeOp(op: Operation): void {
  const current = CURRENT_OPS.get(op.def);
  if (!current && op.def.dialect === "vhlo")
    throw new DiagnosticError(opError(op, "is of a version of StableHLO that Tessera does not read"));
  if (!current) return;
  const def = current === hlo.Return && op.parentOp?.def === func.Func ? func.Return : current;
  const regions = op.regions.map((old) => {
    const region = new Region();
    region.takeBlocks(old);
    return region;
  });
  const properties = def.attributeNames.map((_, slot) => upgraded(op, def, slot));
  const fresh = new Operation(def, op.location, op.operands, typesOf(op.results), properties, op.attributes, regions);
  op.replaceWith(Builder.before(op).insert(fresh).results);
}

/** Replaces each VHLO op by the op of today that it stands for. */
export function upgrade(block: Block): void {
  const ops: Operation[] = [];
  block.walk((op) => ops.push(op));
  ops.forEach(upgradeOp);
}
