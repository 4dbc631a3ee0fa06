import * as arith from "../../dialects/arith/ops.ts";
import * as cf from "../../dialects/cf/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  CallSiteLocation,
  DenseElementsAttr,
  describeLocation,
  elementBytes,
  f64,
  i1,
  type Location,
  type Operation,
  producer,
  required,
  type StringAttr,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { ANY_LAYER, locationsByLayer, RUNNING_LAYER } from "../../dialects/tessera/layers.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { padded, type Site } from "../../runtime/module-format.ts";
import { ModuleImage, type Piece } from "../../runtime/module-image.ts";
import { growthsOf, signatureOf } from "../calling/signature.ts";
import { functionsOf, isExported } from "../functions.ts";
import { GROWTH_TABLE } from "../growth/rooms.ts";
import { isKernel, isRoutine, LAUNCH_PARAMETERS, REPLACES, VARIANT } from "../kernel-functions.ts";

/** Code for machines that have all of `features`. */
export interface Code {
  readonly target: string;
  readonly features: readonly string[];
  readonly bytes: Uint8Array;
}

const RELATIONS: Readonly<Record<string, string>> = { eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" };

/** The slot in which the runtime has passed `value`, if it is a size of an input. */
function slotOfInput(value: Value): number | null {
  const passed = producer(value, arith.IndexCast)?.in ?? value;
  const fn = passed.block?.parentOp;
  return !passed.definingOp && fn?.def === func.Func && isExported(fn) ? passed.index : null;
}

const pieceOf = (dense: DenseElementsAttr): Piece => (dense.isSplat ? tessera.allBytesOf(dense) : dense.contents);

function contentsOf(global: Operation): Piece {
  const { type, initial_value } = memref.Global.view(global);
  return initial_value instanceof DenseElementsAttr
    ? pieceOf(initial_value)
    : new Uint8Array(type.elementCount * elementBytes(type.element));
}

const textOf = (fn: Operation, name: string): string | undefined =>
  (fn.attribute(name) as StringAttr | undefined)?.value;

function describeSite(location: Location): string | undefined {
  const place = describeLocation(location);
  return location instanceof CallSiteLocation && location.caller === ANY_LAYER
    ? `${place}, ${describeLocation(ANY_LAYER)}`
    : place;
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
  /** By a global's name, or by a constant's value. */
  private readonly offsets = new Map<string | DenseElementsAttr, number>();
  private readonly positions: ReadonlyMap<string, number>;
  private readonly replacements: readonly Operation[];
  private dataBytes = 0;

  constructor(readonly module: Operation) {
    const all = functionsOf(module);
    this.replacements = all.filter((fn) => fn.attribute(VARIANT));
    this.functions = all.filter((fn) => !fn.attribute(VARIANT));
    this.positions = new Map(this.functions.map((fn, position) => [func.Func.view(fn).sym_name, position]));
    this.exported = this.functions.filter(isExported);
    this.kernels = this.functions.filter(isKernel);
    for (const op of module.regions[0].body.ops.filter(({ def }) => def === memref.Global))
      this.addData(memref.Global.view(op).sym_name, [contentsOf(op)]);
  }

  /** Where the function `name` is in `functions`. */
  positionOf(name: string): number {
    return required(this.positions.get(name), `function @${name}`);
  }

  /** `functions`, with the routines that `variant` has its own code for. Nothing if it has none. */
  functionsIn(variant: string): readonly Operation[] | undefined {
    const own = this.replacements.filter((fn) => textOf(fn, VARIANT) === variant);
    const replacementOf = (fn: Operation): Operation | undefined =>
      own.find((other) => textOf(other, REPLACES) === func.Func.view(fn).sym_name);
    return own.length > 0 ? this.functions.map((fn) => (isRoutine(fn) && replacementOf(fn)) || fn) : undefined;
  }

  private addData(key: string | DenseElementsAttr, pieces: readonly Piece[]): number {
    const offset = this.dataBytes;
    this.offsets.set(key, offset);
    for (const piece of pieces) {
      this.data.push(piece);
      this.dataBytes += padded(piece.length);
    }
    return offset;
  }

  /** Where a global lies, from the start of the data. */
  offsetOf(name: string): number {
    return required(this.offsets.get(name), `global @${name}`);
  }

  /** Where a `tessera.constant` lies, and the bytes from each of its layers to the next. */
  placeOf(op: Operation): { offset: number; stride: number } {
    const constant = tessera.Constant.view(op);
    const layers = tessera.layersOf(constant);
    const { elementCount, element } = layers[0].type;
    const offset = this.offsets.get(constant.value) ?? this.addData(constant.value, layers.map(pieceOf));
    return { offset, stride: padded(elementCount * elementBytes(element)) };
  }

  /** The number by which code tells the runtime that it is at `op`. */
  site(op: Operation, details: Omit<Site, "location"> = {}): number {
    const site = { location: describeSite(op.location), ...details };
    const key = JSON.stringify(site);
    const number = this.siteNumbers.get(key) ?? this.sites.push(site) - 1;
    this.siteNumbers.set(key, number);
    return number;
  }

  /** The site of a `cf.assert`, and the two integers that it compares if it does. */
  check(op: Operation): { site: number; compared: readonly Value[] } {
    const { arg, msg: text } = cf.Assert.view(op);
    const comparison = producer(arg, arith.CmpI);
    const locations = locationsByLayer(op.location)?.map((each) => describeLocation(each) ?? null);
    const layers = locations && { numberAt: this.offsetOf(RUNNING_LAYER), locations };
    if (!comparison || comparison.lhs.type === i1) return { site: this.site(op, { text, layers }), compared: [] };
    const { predicate, lhs, rhs } = comparison;
    const relation = (predicate[0] === "u" ? "unsigned " : "") + RELATIONS[predicate.slice(-2)];
    const areFloats = [lhs, rhs].every((side) => producer(side, arith.Bitcast)?.in.type === f64) || undefined;
    const slots = [lhs, rhs].map(slotOfInput);
    const details = {
      text,
      layers,
      relation,
      areFloats,
      slots: slots.some((slot) => slot !== null) ? slots : undefined,
    };
    return { site: this.site(op, details), compared: [lhs, rhs] };
  }

  link(code: readonly Code[]): Promise<ModuleImage> {
    const slotsOf = (fn: Operation): number => {
      const { inputs, results } = func.Func.view(fn).function_type;
      return Math.max(inputs.length - (isKernel(fn) ? LAUNCH_PARAMETERS.length : 0), results.length);
    };
    const growths = this.exported.flatMap((fn, position) =>
      growthsOf(fn).map(({ word, ...growth }) => ({
        function: position,
        ...growth,
        at: this.offsetOf(GROWTH_TABLE) + word * Int32Array.BYTES_PER_ELEMENT,
      })),
    );
    const header = {
      functions: this.exported.map(signatureOf),
      growths,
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
