import * as cf from "../../dialects/cf/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Block,
  DictionaryAttr,
  Equivalence,
  FunctionType,
  type Location,
  type Operation,
  OpHasher,
  Region,
  typesOf,
  UnitAttr,
} from "../../dialects/kit.ts";
import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import type { Globals } from "../plan/globals.ts";
import { KERNEL } from "./kernel.ts";

/** A check's location is part of its message, so kernels that differ in these are not the same. */
function checkLocations(fn: Operation): string {
  const locations: Location[] = [];
  fn.walk((op) => op.def === cf.Assert && locations.push(op.location));
  return locations.join();
}

/** The kernels of a module. Layers that differ only in their weights share one, which the engine then optimizes sooner. */
export class KernelLibrary {
  private readonly hasher = new OpHasher();
  private readonly byHash = new Map<string, Operation[]>();

  constructor(private readonly globals: Globals) {}

  /** The name of a kernel with this body, which is added if it is new. */
  nameOf(body: Block, kind: string, location: Location): string {
    eraseDeadOps(body);
    const discardable = DictionaryAttr.get([[KERNEL, UnitAttr.instance]]);
    const function_type = FunctionType.get(typesOf(body.arguments), []);
    const fn = func.Func.instantiate(
      { sym_name: kind, sym_visibility: "private", function_type, body: new Region(body), discardable },
      location,
    );
    const key = `${this.hasher.hash(fn)} ${checkLocations(fn)}`;
    const alike = this.byHash.get(key) ?? [];
    const twin = alike.find((other) => new Equivalence().regions(other.regions[0], fn.regions[0]));
    if (!twin) {
      func.Func.update(fn, { sym_name: this.globals.freshName(kind) });
      this.globals.module.regions[0].body.insert(fn);
      this.byHash.set(key, [...alike, fn]);
    }
    return func.Func.view(twin ?? fn).sym_name;
  }
}
