// The steps that a random transform script is made of, as text. `OP` stands for `!transform.any_op`.
import { DYNAMIC, elementOf, FloatType, type Operation, range, type Type, type Value } from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { combinerOf, reducedLoops } from "../../../passes/linalg/reductions.ts";
import type { Dice } from "../dice.ts";

/** What a step is written for. */
export interface Site {
  readonly random: Dice;
  readonly target: Operation;
  /** The names of the sets of rules for `transform.apply_patterns` that need no options. */
  readonly patterns: readonly string[];
  /** The name of a handle to an op of the program. */
  handle(op: Operation): string;
}

export interface Step {
  /** Without `transform.`. */
  readonly name: string;
  readonly weight: number;
  suits(op: Operation): boolean;
  /** What follows the name. */
  write(site: Site): string;
}

const named =
  (...names: string[]) =>
  (op: Operation): boolean =>
    names.includes(op.name);

/** Whether the op has one meaning whatever the order of its iterations, as its iterator types promise. */
function keepsItsPromise(nest: linalg.Structured): boolean {
  const isOrderFree = (init: number): boolean =>
    reducedLoops(nest, init).length <= 1 || combinerOf(nest, init) !== undefined;
  return !linalg.seesOwnWrites(nest) && range(nest.inits.length).every(isOrderFree);
}

function isStructured(op: Operation): boolean {
  const nest = op.ask("structured");
  return nest !== undefined && keepsItsPromise(nest);
}

const isTileable = (op: Operation): boolean =>
  (isStructured(op) || named("linalg.pack", "linalg.unpack", "linalg.softmax", "tensor.pad")(op)) &&
  loopCountOf(op) > 0;
const isFunction = named("func.func");
const isLoop = named("scf.for", "scf.forall", "affine.for");
const reduces = (op: Operation): boolean =>
  isStructured(op) && op.ask("structured")?.iteratorTypes.includes("reduction") === true;

const loopCountOf = (op: Operation): number =>
  op.ask("structured")?.iteratorTypes.length ?? linalg.rankOf(op.operand(op.def === linalg.Unpack ? 1 : 0));
const orderFor = ({ random, target }: Site): number[] => random.shuffled(range(loopCountOf(target)));
const countNonZero = (sizes: readonly number[]): number => sizes.filter((size) => size > 0).length;

/** A size for each loop of one type, or of any, and otherwise zero. At least one of them is cut, if there is one. */
function sizesFor({ random, target }: Site, type?: linalg.IteratorType): number[] {
  const types = range(loopCountOf(target)).map((loop) => target.ask("structured")?.iteratorTypes[loop] ?? "parallel");
  const eligible = range(types.length).filter((loop) => types[loop] === (type ?? types[loop]));
  const cut = [random.pick(eligible), ...random.subset(eligible, 0.6)];
  return types.map((_, loop) => (cut.includes(loop) ? random.pick([1, 2, 2, 3, 4]) : 0));
}

const handles = (count: number): string => `(${range(count).map(() => "OP")})`;
const giving = (count: number): string => `: (OP) -> ${handles(count)}`;
const maybe = ({ random }: Site, text: string): string => (random.chance(0.4) ? text : "");

/** A step whose first operand is its target. `rest` follows that. */
function step(name: string, weight: number, suits: Step["suits"], rest: string | ((site: Site) => string)): Step {
  const write = (site: Site): string => `${site.handle(site.target)} ${typeof rest === "string" ? rest : rest(site)}`;
  return { name, weight, suits, write };
}

function tileUsingFor(site: Site): string {
  const sizes = sizesFor(site);
  return `tile_sizes [${sizes}] ${maybe(site, `interchange = [${orderFor(site)}]`)} ${giving(1 + countNonZero(sizes))}`;
}

function fuse(site: Site): string {
  const forall = site.random.chance(0.3);
  const sizes = forall ? sizesFor(site, "parallel") : sizesFor(site);
  const flags = [maybe(site, "apply_cleanup"), forall ? "use_forall" : ""].filter(Boolean);
  const order = maybe(site, `interchange [${orderFor(site)}]`);
  return `tile_sizes [${sizes}] ${order} {${flags}} ${giving(1 + (forall ? 1 : countNonZero(sizes)))}`;
}

const reductionTiling =
  (keywords: readonly string[]) =>
  (site: Site): string =>
    `by ${site.random.pick(keywords)} = [${sizesFor(site, "reduction")}] ${giving(2 * site.target.resultCount + 2)}`;

/** The loops that use a result of `op`, and that it is not in. */
function loopsUsing(op: Operation): Operation[] {
  const loops: Operation[] = [];
  for (const user of op.results.flatMap(({ users }) => users))
    for (let outer: Operation | undefined = user; outer && !outer.contains(op); outer = outer.parentOp)
      if (isLoop(outer)) loops.push(outer);
  return loops;
}

const zeroOf = (type: Type): string => `${type instanceof FloatType ? "0.0" : "0"} : ${type}`;

function pad(site: Site): string {
  const { random, target } = site;
  const loops = random.subset(range(loopCountOf(target)), 0.7);
  const options = [
    `padding_values = [${target.operands.map(({ type }) => zeroOf(elementOf(type)))}]`,
    `padding_dimensions = [${loops}]`,
    `nofold_flags = [${target.operands.map(() => random.below(2))}]`,
  ];
  return `${maybe(site, `pad_to_multiple_of [${loops.map(() => random.between(1, 4))}]`)} ${maybe(site, "use_prescribed_tensor_shapes")} {${options}} ${giving(3)}`;
}

function vectorize({ random, target }: Site): string {
  const nest = target.ask("structured");
  const written = (): Value => target.results[0] ?? target.operand(1);
  const shape = nest ? linalg.staticLoopRanges(nest) : linalg.shapeOf(written()).slice(0, loopCountOf(target));
  const sizes = shape.map((extent) => (extent === DYNAMIC ? 8 : Math.max(extent + random.below(2), 1)));
  const isMasked = shape.includes(DYNAMIC) || random.chance(0.3);
  return `${isMasked ? `vector_sizes [${sizes}]` : ""} ${random.chance(0.5) ? "{vectorize_nd_extract}" : ""} : OP`;
}

function splitReduction(site: Site): string {
  const options = [`split_factor = ${site.random.between(1, 3)}`, `insert_split_dimension = ${site.random.below(2)}`];
  return `{${[...options, ...site.random.subset(["inner_parallel", "use_scaling_algorithm", "use_alloc"], 0.3)]}} ${giving(4)}`;
}

function transposePack({ random, target, handle }: Site): string {
  const { source, inner_dims_pos, result } = linalg.Pack.view(target);
  const [outer, inner] = [source.type.rank, inner_dims_pos.length].map((count) => random.shuffled(range(count)));
  const orders = `outer_perm = [${outer}] inner_perm = [${inner}]`;
  return `with_compute_op(${handle(result.users[0])}) ${orders} : (OP, OP) -> ${handles(3)}`;
}

/** Some of these flags, for a step with one result. */
const withFlags =
  (flags: string) =>
  ({ random }: Site): string =>
    `{${random.subset(flags.split(" "), 0.4)}} ${giving(1)}`;

const VECTORIZATION_FLAGS =
  "vectorize_padding vectorize_nd_extract flatten_1d_depthwise_conv fold_type_extensions_into_contract";

function applyPatterns({ random, patterns, handle, target }: Site): string {
  const sets = random.several(1, 3, () => random.pick(patterns));
  return `to ${handle(target)} {\n${sets.join("\n")}\n} : OP`;
}

const siblingsOf = (loop: Operation): Operation[] =>
  loop.block?.ops.filter((other) => other !== loop && other.def === loop.def) ?? [];
const cleanUp = (name: string, suits: Step["suits"]): Step => ({
  name,
  weight: 1,
  suits,
  write: ({ handle, target }) => `to ${handle(target)} : OP`,
});

export const STEPS: readonly Step[] = [
  step("structured.tile_using_for", 8, isTileable, tileUsingFor),
  step("structured.tile_using_forall", 8, isTileable, (site) => {
    return `${site.random.pick(["tile_sizes", "num_threads"])} [${sizesFor(site, "parallel")}] ${giving(2)}`;
  }),
  step("structured.tile_reduction_using_for", 4, reduces, reductionTiling(["tile_sizes"])),
  step("structured.tile_reduction_using_forall", 4, reduces, reductionTiling(["tile_sizes", "num_threads"])),
  step("structured.fuse", 10, isTileable, fuse),
  step(
    "structured.fuse_into_containing_op",
    16,
    (op) => op.results.some(linalg.isTensor) && loopsUsing(op).length > 0,
    ({ random, target, handle }) => `into ${handle(random.pick(loopsUsing(target)))} : (OP, OP) -> (OP, OP)`,
  ),
  step("structured.split_reduction", 3, reduces, splitReduction),
  step("structured.pad", 3, isStructured, pad),
  step("structured.pack", 3, isStructured, (site) => `packed_sizes = [${sizesFor(site)}] ${giving(1)}`),
  step("structured.lower_pack", 4, named("linalg.pack"), `: (OP) -> (OP, OP, OP)`),
  step("structured.lower_unpack", 4, named("linalg.unpack"), `: (OP) -> (OP, OP, OP, OP)`),
  step(
    "structured.pack_transpose",
    6,
    (op) => op.def === linalg.Pack && op.result.hasOneUse && loopCountOf(op) > 0,
    transposePack,
  ),
  step("structured.promote", 2, isStructured, withFlags("use_full_tiles_by_default use_original_subview_size")),
  step("structured.generalize", 1, isStructured, giving(1)),
  step("structured.specialize", 1, named("linalg.generic"), giving(1)),
  step("structured.interchange", 1, isStructured, (site) => {
    return `iterator_interchange = [${orderFor(site)}] ${giving(1)}`;
  }),
  step("structured.decompose", 2, ({ name }) => /conv_2d|pooling_n/.test(name), giving(1)),
  step("structured.convert_conv2d_to_img2col", 3, ({ name }) => name.includes("conv_2d_"), giving(2)),
  step("structured.vectorize", 6, isTileable, vectorize),
  step("structured.vectorize_children_and_apply_patterns", 2, isFunction, withFlags(VECTORIZATION_FLAGS)),
  step("structured.hoist_redundant_vector_transfers", 1, isFunction, `{verify_non_zero_trip} ${giving(1)}`),
  step(
    "structured.rewrite_in_destination_passing_style",
    1,
    named("tensor.pad", "tensor.generate", "tensor.from_elements"),
    giving(1),
  ),
  step("structured.eliminate_empty_tensors", 1, isFunction, ": OP"),
  step("loop.unroll", 2, named("scf.for", "affine.for"), ({ random }) => `{factor = ${random.between(2, 4)}} : OP`),
  step("loop.peel", 2, named("scf.for"), (site) => `${maybe(site, "{peel_front = true}")} ${giving(2)}`),
  step("loop.coalesce", 2, named("scf.for", "affine.for"), giving(1)),
  step(
    "loop.fuse_sibling",
    2,
    (op) => isLoop(op) && siblingsOf(op).length > 0,
    ({ random, target, handle }) => `into ${handle(random.pick(siblingsOf(target)))} : (OP, OP) -> OP`,
  ),
  step("loop.forall_to_for", 1, named("scf.forall"), ({ target }) =>
    giving(target.ask("loop")?.inductionVars.length ?? 0),
  ),
  step("loop.hoist_loop_invariant_subsets", 2, isLoop, ": OP"),
  step("loop.promote_if_one_iteration", 1, isLoop, ": OP"),
  step("memref.erase_dead_alloc_and_stores", 1, isFunction, giving(0)),
  { name: "apply_patterns", weight: 6, suits: isFunction, write: applyPatterns },
  cleanUp("apply_cse", isFunction),
  cleanUp("apply_dce", isFunction),
  cleanUp("apply_licm", isLoop),
];
