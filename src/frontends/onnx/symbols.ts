import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../builder/tensor.ts";
import { NameLocation } from "../../dialects/kit.ts";
import type { GraphProto, ValueInfo } from "./format/model.ts";
import { ADVICE } from "./specialize.ts";

export type Argument = ValueInfo & { readonly tensor: TensorExpr };

/** The first dimension that was seen to have a symbol. */
interface Bearer {
  readonly size: ScalarExpr;
  readonly place: string;
}

/**
 * Dimensions with the same symbol are taken to be equal, which lets broadcasts and checks fold. That is checked only
 * in the graphs that read the inputs: a merged decoder's first step has an empty past, in a branch that ignores it.
 */
export class Symbols {
  constructor(
    private readonly program: TensorProgram,
    /** The arguments whose symbols have not been tied yet. */
    private readonly untied: readonly Argument[],
    private readonly bearers: ReadonlyMap<string, Bearer> = new Map(),
  ) {}

  /** Ties the symbols of the arguments that `graph` itself reads, and gives what holds inside it. */
  enter(graph: GraphProto): Symbols {
    if (this.untied.length === 0) return this;
    const read = new Set([...graph.nodes.flatMap(({ inputs }) => inputs), ...graph.outputs.map(({ name }) => name)]);
    const bearers = new Map(this.bearers);
    const { location } = this.program.builder;
    for (const argument of this.untied) if (read.has(argument.name)) this.tie(argument, bearers);
    this.program.locate(location);
    return new Symbols(
      this.program,
      this.untied.filter(({ name }) => !read.has(name)),
      bearers,
    );
  }

  private tie({ name, shape = [], tensor }: Argument, bearers: Map<string, Bearer>): void {
    this.program.locate(new NameLocation(name));
    for (const [dim, symbol] of shape.entries()) {
      if (typeof symbol !== "string") continue;
      const bearer = { size: tensor.shape[dim], place: `dimension ${dim} of '${name}'` };
      const first = bearers.get(symbol);
      if (first) this.requireEqual(bearer, first, symbol);
      else bearers.set(symbol, bearer);
    }
  }

  private requireEqual(a: Bearer, b: Bearer, symbol: string): void {
    const message = `${a.place} differs from ${b.place}, though both are named '${symbol}'${ADVICE.hints}`;
    this.program.requireEqual(a.size, b.size, message);
  }

  /**
   * Where broadcasting left it open which of several sizes an output has, its declared symbol decides. Other declared
   * sizes are ignored, since exporters often get them wrong.
   */
  settleBroadcasts(output: TensorExpr, { name, shape = [] }: ValueInfo): void {
    this.program.locate(new NameLocation(name));
    for (const [dim, size] of output.shape.entries()) {
      const symbol = shape[dim];
      const first = typeof symbol === "string" && this.bearers.get(symbol);
      if (first && this.program.broadcasts.absorbs(size, first.size))
        this.requireEqual({ size, place: `dimension ${dim} of '${name}'` }, first, symbol);
    }
  }
}
