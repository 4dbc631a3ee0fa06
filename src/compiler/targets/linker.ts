import * as arith from "../../dialects/arith/ops.ts";
import * as cf from "../../dialects/cf/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  DenseElementsAttr,
  describeLocation,
  elementBytes,
  f64,
  i1,
  type Operation,
  producer,
  required,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { padded, type Site } from "../../runtime/module-format.ts";
import { ModuleImage, type Piece } from "../../runtime/module-image.ts";
import { signatureOf } from "../calling/signature.ts";
import { functionsOf, isExported } from "../functions.ts";
import { KERNEL, LAUNCH_PARAMETERS } from "../schedule/kernel.ts";
import type { Code } from "../target.ts";

const RELATIONS: Readonly<Record<string, string>> = { eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" };

/** The slot in which the runtime has passed `value`, if it is a size of an input. */
function slotOfInput(value: Value): number | null {
  const passed = producer(value, arith.IndexCast)?.in ?? value;
  const fn = passed.block?.parentOp;
  return !passed.definingOp && fn?.def === func.Func && isExported(fn) ? passed.index : null;
}

function contentsOf(global: Operation): Piece {
  const { type, initial_value } = memref.Global.view(global);
  const size = elementBytes(type.element);
  if (initial_value instanceof DenseElementsAttr && !initial_value.isSplat) return initial_value.contents;
  const bytes = new Uint8Array(type.elementCount * size);
  if (initial_value instanceof DenseElementsAttr)
    for (let at = 0; at < bytes.length; at += size) bytes.set(initial_value.bytes, at);
  return bytes;
}

/** What the targets share in turning a scheduled module into a file: the numbering of functions and sites, and the data. */
export class Linker {
  /** The runtime calls these two kinds by their positions here. */
  readonly exported: readonly Operation[];
  readonly kernels: readonly Operation[];
  readonly functions: readonly Operation[];
  private readonly sites: Site[] = [];
  private readonly siteNumbers = new Map<string, number>();
  private readonly data: Piece[] = [];
  private readonly offsets = new Map<string, number>();
  private dataBytes = 0;

  constructor(readonly module: Operation) {
    this.functions = functionsOf(module);
    this.exported = this.functions.filter(isExported);
    this.kernels = this.functions.filter((fn) => fn.attribute(KERNEL));
    for (const op of module.regions[0].body.ops.filter(({ def }) => def === memref.Global)) {
      const contents = contentsOf(op);
      this.offsets.set(memref.Global.view(op).sym_name, this.dataBytes);
      this.data.push(contents);
      this.dataBytes += padded(contents.length);
    }
  }

  /** Where a global lies, from the start of the data. */
  offsetOf(name: string): number {
    return required(this.offsets.get(name), `global @${name}`);
  }

  /** The number by which code tells the runtime that it is at `op`. */
  site(op: Operation, details: Omit<Site, "location"> = {}): number {
    const site = { location: describeLocation(op.location), ...details };
    const key = JSON.stringify(site);
    const number = this.siteNumbers.get(key) ?? this.sites.push(site) - 1;
    this.siteNumbers.set(key, number);
    return number;
  }

  /** The site of a `cf.assert`, and the two integers that it compares if it does. */
  check(op: Operation): { site: number; compared: readonly Value[] } {
    const { arg, msg: text } = cf.Assert.view(op);
    const comparison = producer(arg, arith.CmpI);
    if (!comparison || comparison.lhs.type === i1) return { site: this.site(op, { text }), compared: [] };
    const { predicate, lhs, rhs } = comparison;
    const relation = (predicate[0] === "u" ? "unsigned " : "") + RELATIONS[predicate.slice(-2)];
    const areFloats = [lhs, rhs].every((side) => producer(side, arith.Bitcast)?.in.type === f64) || undefined;
    const slots = [lhs, rhs].map(slotOfInput);
    const details = { text, relation, areFloats, slots: slots.some((slot) => slot !== null) ? slots : undefined };
    return { site: this.site(op, details), compared: [lhs, rhs] };
  }

  link(code: readonly Code[]): Promise<ModuleImage> {
    const slotsOf = (fn: Operation): number => {
      const { inputs, results } = func.Func.view(fn).function_type;
      return Math.max(inputs.length - (fn.attribute(KERNEL) ? LAUNCH_PARAMETERS.length : 0), results.length);
    };
    const header = {
      functions: this.exported.map(signatureOf),
      sites: this.sites,
      code: code.map(({ target, features, bytes }) => ({ target, features, bytes: bytes.length })),
      slotCount: this.functions.reduce((most, fn) => Math.max(most, slotsOf(fn)), 1),
      dataBytes: this.dataBytes,
    };
    return ModuleImage.create(
      header,
      code.map(({ bytes }) => bytes),
      this.data,
    );
  }
}
