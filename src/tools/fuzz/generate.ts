import * as builtin from "../../dialects/builtin/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type AnyOpDef,
  Block,
  Builder,
  type Context,
  FunctionType,
  hasSemantics,
  indexType,
  isDead,
  MemRefData,
  type Operation,
  Region,
  required,
  typesOf,
  UsageError,
  type Value,
} from "../../dialects/kit.ts";
import { witnessType } from "../../dialects/shape/types.ts";
import { suggestion } from "../../rewrite/suggestion.ts";
import { Dice } from "./dice.ts";
import { buildFromDefinition } from "./from-definition.ts";
import { Palette, type Profile, type Specialty } from "./palette.ts";
import type { Program } from "./program.ts";
import { affineRecipes } from "./recipes/affine.ts";
import { controlRecipes } from "./recipes/control.ts";
import { idiomRecipes } from "./recipes/idioms.ts";
import { linalgRecipes } from "./recipes/linalg.ts";
import { loopNestRecipes } from "./recipes/loop-nests.ts";
import { memrefRecipes } from "./recipes/memref.ts";
import { type Recipe, recipe } from "./recipes/recipe.ts";
import { tensorRecipes } from "./recipes/tensor.ts";
import { vectorRecipes } from "./recipes/vector.ts";
import { type Move, type Repertoire, Writer } from "./writer.ts";

const RECIPES = [
  affineRecipes,
  controlRecipes,
  idiomRecipes,
  linalgRecipes,
  loopNestRecipes,
  memrefRecipes,
  tensorRecipes,
  vectorRecipes,
].flat();

/** A guess at these would have no one meaning: it would depend on the machine, on where memory lies, or on a hidden type. */
const NEVER_GUESSED = new Set([
  "index.sizeof",
  "vector.vscale",
  "vector.print",
  "memref.extract_aligned_pointer_as_index",
  "memref.extract_strided_metadata",
  "bufferization.to_buffer",
  "bufferization.to_tensor",
  "shape.value_of",
]);

/** Whether an op can stand in the middle of a block, and guessing can find its regions. */
function isGuessable({ traits, spec, regionSlots, name }: AnyOpDef): boolean {
  const isPlaceable = !traits.has("terminator") && !traits.has("symbol") && !spec.parents && !spec.structured;
  return isPlaceable && (regionSlots.length === 0 || spec.implicitTerminator !== undefined) && !NEVER_GUESSED.has(name);
}

/** An op that more rules start from is made more often. */
function recipesOf(context: Context, def: AnyOpDef): Recipe[] {
  const written = RECIPES.filter((each) => each.def === def);
  if (!isGuessable(def)) return written;
  const rules = context.dialects.flatMap((dialect) => dialect.rules ?? []);
  const ruleCount = rules.filter(({ roots }) => typeof roots === "object" && roots.includes(def)).length;
  const weight = written.length > 0 ? 0.5 : 0.5 + (def.spec.fold ? 0.5 : 0) + Math.min(ruleCount, 6) / 2;
  return [...written, recipe(def, weight, (w) => buildFromDefinition(w, def))];
}

function isProbe({ def: { operandGroups, resultGroups, regionSlots, attributeKinds, traits } }: Move): boolean {
  const subjects = operandGroups.list.filter(({ constraint }) => constraint.only !== indexType);
  const isPlain = regionSlots.length === 0 && attributeKinds.every(({ presence }) => presence !== "required");
  return (
    isPlain &&
    subjects.length === 1 &&
    subjects[0].arity === "single" &&
    resultGroups.list.length > 0 &&
    !traits.has("elementwise")
  );
}

const weighted = (recipes: readonly Recipe[]): Move[] => recipes.flatMap((each) => Array(2 * each.weight).fill(each));

function repertoireOf(context: Context, dialects: readonly string[]): Repertoire {
  const movesOf = (name: string): Move[] => {
    const names = context.dialects.map((dialect) => dialect.name);
    const { ops } = context.dialect(name) ?? {};
    if (!ops) throw new UsageError(`there is no dialect '${name}'${suggestion(name, names)}`);
    return weighted(ops.flatMap((def) => (def.spec.isNewerThan22 ? [] : recipesOf(context, def))));
  };
  const byDialect = dialects.map(movesOf).filter((moves) => moves.length > 0);
  if (byDialect.length === 0) throw new UsageError(`no op of ${dialects.join(", ")} can be generated`);
  const scalar = ["arith", "arith", "math"]
    .flatMap(movesOf)
    .filter(({ def }) => hasSemantics(def) && def.operandGroups.list.length > 0);
  const slots = context.dialects.flatMap(({ ops }) => ops.flatMap((def) => def.resultGroups.list));
  const knownTypes = [...new Set(slots.flatMap(({ constraint }) => constraint.only ?? []))];
  return { context, byDialect, probes: byDialect.flat().filter(isProbe), scalar, knownTypes };
}

/** Returns whatever is not used yet and at times more, and drops what came to nothing. */
function close(w: Writer, fn: Operation): void {
  const isObservable = (value: Value): boolean => {
    const data = w.witness(value);
    // A failed witness only makes its users undefined, so it is no result.
    return value.type !== witnessType && !(data instanceof MemRefData && data.storage.isFreed);
  };
  const computed = w.values.filter(
    ({ definingOp }) => definingOp && definingOp.uses.length + definingOp.regions.length > 0,
  );
  const results = computed.filter((value) => isObservable(value) && (!value.isUsed || w.random.chance(0.08)));
  w.end(func.Return, results);
  for (const op of w.entry.ops.reverse()) if (isDead(op)) op.erase();
  w.entry.eraseArguments((argument) => !argument.isUsed);
  func.Func.update(fn, { function_type: FunctionType.get(typesOf(w.entry.arguments), typesOf(results)) });
}

/** Makes well-typed programs. Each depends only on the seed, its number, the profile and the context's dialects. */
export class Generator {
  private readonly repertoire: Repertoire;
  private readonly specialties: readonly Specialty[];

  constructor(
    context: Context,
    private readonly profile: Profile,
    readonly seed: number,
  ) {
    this.repertoire = repertoireOf(context, profile.dialects);
    this.specialties = profile.specialties.filter(({ opening }) => profile.dialects.includes(opening.def.dialect));
  }

  program(number: number): Program {
    const random = Dice.forProgram(this.seed, number);
    const [top, entry] = [new Block(), new Block()];
    const b = new Builder(top);
    const module = builtin.Module.instantiate({ bodyRegion: new Region(top) }, b.location);
    const signature = { sym_name: `f${number}`, function_type: FunctionType.get([], []) };
    const { op: fn } = b.createOp(func.Func, { ...signature, body: new Region(entry) });
    const specialty = this.specialties.find(({ share }) => random.chance(share));
    const palette = new Palette(random, { ...this.profile, ...specialty?.changes });
    const w = new Writer(random, palette, entry, this.repertoire);
    const isOpened = specialty && w.attempt(() => specialty.opening.write(w));
    w.grow(isOpened ? random.below(4) : random.between(2, 9));
    close(w, fn);
    return { number, module, inputs: entry.arguments.map((argument) => required(w.inputs.get(argument), "input")) };
  }
}
