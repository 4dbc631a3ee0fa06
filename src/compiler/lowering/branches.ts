import * as arith from "../../dialects/arith/ops.ts";
import * as cf from "../../dialects/cf/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Block,
  Builder,
  bool,
  Cloner,
  type Operation,
  type Region,
  type Rule,
  required,
  ruleForAny,
  type Type,
  targetsOf,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { caseNumber, choose, compare, ensure, select, truth } from "../single-ops.ts";
import { cannotCompile } from "../unsupported.ts";

/** The number of the state in which a region has finished. */
const DONE = -1;

/** The blocks that control can get to, after the entry. */
function laterBlocks({ body }: Region): Block[] {
  const reached = new Set([body]);
  for (const block of reached) for (const successor of block.successors) reached.add(successor);
  return [...reached].slice(1);
}

/** For each of `blocks`, the values of the others that it or a block after it needs. */
function liveInto(blocks: readonly Block[]): Map<Block, Set<Value>> {
  const live = new Map(blocks.map((block) => [block, new Set<Value>()]));
  for (const user of blocks)
    user.walk((op) => {
      for (const value of op.operands) {
        const pending = value.block && live.has(value.block) ? [user] : [];
        for (let block = pending.pop(); block; block = pending.pop()) {
          const values = live.get(block);
          if (block === value.block || !values || values.has(value)) continue;
          values.add(value);
          for (const branch of block.predecessors) pending.push(required(branch.block, "block"));
        }
      }
    });
  return live;
}

/** The values that a loop carries from block to block. Blocks share them, so that there are only as many as one needs. */
class Slots {
  readonly types: Type[] = [];
  private readonly byType = new Map<Type, number[]>();

  /** A slot of its own for each of `types`, the same whenever it is asked. */
  placesOf(types: readonly Type[]): number[] {
    const used = new Map<Type, number>();
    return types.map((type) => {
      const [places, count] = [this.byType.get(type) ?? [], used.get(type) ?? 0];
      if (count === places.length) places.push(this.types.push(type) - 1);
      this.byType.set(type, places);
      used.set(type, count + 1);
      return places[count];
    });
  }

  pack(b: Builder, values: readonly Value[]): Value[] {
    const held = new Map(this.placesOf(typesOf(values)).map((place, i) => [place, values[i]]));
    return this.types.map((result, place) => held.get(place) ?? b.create(ub.Poison, { result }));
  }

  unpack(carried: readonly Value[], types: readonly Type[]): Value[] {
    return this.placesOf(types).map((place) => carried[place]);
  }
}

/** The position of the successor that `branch` takes. */
function successorTaken(b: Builder, branch: Operation, cloner: Cloner): Value {
  if (branch.def === cf.Branch) return arith.indexValue(b, 0);
  const tested = cloner.lookup(branch.operand(0));
  if (branch.def === cf.CondBranch) return select(b, tested, 0, 1);
  const cases = cf.switchCases(cf.Switch.match(branch) ?? cannotCompile(branch));
  return caseNumber(
    b,
    tested,
    cases.map(({ value }) => value),
  );
}

/** Replaces the blocks after the entry by a loop that runs one of them each time, and gives the region's results. */
function buildStateMachine(outer: Builder, region: Region, results: readonly Type[]): Value[] {
  const blocks = laterBlocks(region);
  const [live, slots] = [liveInto(blocks), new Slots()];
  const numbers = new Map(blocks.map((block, i) => [block, i]));
  const inputsOf = (block: Block, args: readonly Value[] = block.arguments): Value[] => [
    ...args,
    ...(live.get(block) ?? []),
  ];
  for (const types of [results, ...blocks.map((block) => typesOf(inputsOf(block)))]) slots.placesOf(types);

  const leave = (b: Builder, { terminator }: Block, cloner: Cloner): readonly Value[] => {
    const state = (at: Builder, number: number, values: readonly Value[]): Value[] => [
      arith.indexValue(at, number),
      ...slots.pack(
        at,
        values.map((value) => cloner.lookup(value)),
      ),
    ];
    if (terminator.def === ub.Unreachable)
      ensure(b.located(terminator.location), truth(b, false), "unreachable code was reached");
    else if (terminator.successors.length === 0 && !terminator.has("returnLike")) cannotCompile(terminator);
    if (terminator.successors.length === 0) return state(b, DONE, terminator.operands);
    const chosen = successorTaken(b, terminator, cloner);
    return choose(
      b,
      chosen,
      targetsOf(terminator).map(
        ({ block, args }) =>
          (at) =>
            state(at, numbers.get(block) ?? DONE, inputsOf(block, args)),
      ),
    );
  };
  const run = (b: Builder, block: Block, carried: readonly Value[]): readonly Value[] => {
    const inputs = slots.unpack(carried, typesOf(inputsOf(block)));
    const cloner = new Cloner().map(inputsOf(block), inputs);
    b.cloneBody(block, inputs, cloner);
    return leave(b, block, cloner);
  };

  const first = leave(outer, region.body, new Cloner());
  const last =
    blocks.length === 0
      ? first
      : scf.buildWhile(
          outer,
          first,
          (b, [number]) => ({ condition: compare(b, "ne", number, DONE).as(bool) }),
          (b, [number, ...carried]) =>
            choose(
              b,
              number,
              blocks.map(
                (block) =>
                  (at: Builder): readonly Value[] =>
                    run(at, block, carried),
              ),
            ),
        );
  return slots.unpack(last.slice(1), results);
}

/** blocks and branches -> while (state != done) { the block that the state names } */
export const branchesToLoop: Rule = ruleForAny("branches-to-loop", [func.Func, scf.ExecuteRegion], {
  match: ({ regions: [region] }) =>
    !region.isEmpty && !(region.hasOneBlock && region.body.terminator.has("returnLike")) && region,
  rewrite(region, _, op) {
    const { terminator } = region.body;
    const [b, fn] = [Builder.before(terminator), func.Func.match(op)];
    const results = buildStateMachine(b, region, fn?.function_type.results ?? typesOf(op.results));
    if (fn) b.create(func.Return, { values: results });
    else b.create(scf.Yield, { results });
    terminator.erase();
    for (const block of region.blocks.slice(1)) block.erase();
  },
});
