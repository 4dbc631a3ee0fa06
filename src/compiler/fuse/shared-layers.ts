import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Block,
  Builder,
  Cloner,
  DenseElementsAttr,
  i32,
  indexType,
  isNumberType,
  type Location,
  lookupSymbol,
  MemRefType,
  type Operation,
  rankedTensor,
  required,
  sameItems,
  symbolIn,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import {
  callLayer,
  LAYER,
  type LayerFunction,
  layerFunction,
  layerNumberOf,
  locationsByLayer,
  RUNNING_LAYER,
} from "../../dialects/tessera/layers.ts";
import type { Symbols } from "../../ir/symbol-names.ts";
import { findTerms, type Term } from "../../terms/term.ts";
import { defineDecision } from "../decisions.ts";
import { dynamicTensor } from "./flat.ts";
import type { Fusion } from "./fusion.ts";
import type { LazyTensor } from "./lazy-tensor.ts";

const SHARE_LAYER = defineDecision("share-layer", {
  summary: "Calls the code of an equal layer, with this layer's weights",
  otherwise: "The layer is compiled by itself",
});

/** What a layer is compiled for, of an argument that differs from call to call. */
interface Assumed {
  /** A tensor's sizes, or a number's value. Those left out are passed at run time. */
  readonly terms: readonly (Term | undefined)[];
  /** The elements of a tensor that need not be passed at all. */
  readonly elements: readonly Term[] | undefined;
  /** The order in which a tensor is passed. It is that of the first call, and others are turned to match. */
  readonly innerDim?: number;
}

/** A layer's function, fused for what its caller knows. */
interface Fused extends LayerFunction {
  /** Nothing for an argument that is the same value in every call. */
  readonly assumed: readonly (Assumed | undefined)[];
  /** A tensor's sizes, or a number's value, where the caller has terms for them. The function returns the others. */
  readonly given: readonly Omit<Assumed, "elements">[];
  /** The block of the call that it was fused at. What is known there holds for the rest of that block. */
  readonly block: Block;
}

function inCommon(a: Assumed, b: Assumed): Assumed {
  const terms = a.terms.map((term, i) => (term === b.terms[i] ? term : undefined));
  const isSame = a.elements && b.elements && sameItems(a.elements, b.elements) && !terms.includes(undefined);
  return { ...a, terms, elements: isSame ? a.elements : undefined };
}

const isEqual = (a: Assumed, b: Assumed): boolean => sameItems(a.terms, b.terms) && a.elements === b.elements;

/** Stores which layer runs next, for the runtime to read if a check fails. */
function noteRunningLayer(b: Builder, module: Operation, layer: number): void {
  const type = MemRefType.get([1], i32);
  if (!symbolIn(module, RUNNING_LAYER))
    b.atEnd(module.regions[0].body).create(memref.Global, {
      sym_name: RUNNING_LAYER,
      sym_visibility: "private",
      type,
      initial_value: DenseElementsAttr.get(TensorType.get([1], i32), [0]),
    });
  b.create(memref.Store, {
    value: arith.constant(b, i32, layer),
    memref: b.create(memref.GetGlobal, { name: RUNNING_LAYER, result: type }),
    indices: [arith.indexValue(b, 0)],
  });
}

/**
 * Fuses the function of equal layers once, as if it stood at its first call: with the caller's facts, and with the
 * tensors that all calls share still lazy. Later calls use the result, unless their arguments' sizes differ.
 */
export class SharedLayers {
  private readonly fused = new Map<Operation, Fused>();

  constructor(
    private readonly fusion: Fusion,
    private readonly symbols: Symbols,
    private readonly visit: (op: Operation) => void,
    /** On a GPU, a kernel takes in the dispatches before it, so layers are not cut apart. */
    private readonly isWanted: boolean,
  ) {}

  /** The layer that `op` calls, if it calls one. */
  layerOf(op: Operation): Operation | undefined {
    const callee = op.def === func.Call ? lookupSymbol(op, func.Call.view(op).callee) : undefined;
    return callee?.attribute(LAYER) ? callee : undefined;
  }

  private describe(value: Value): Assumed {
    const { fusion } = this;
    if (isNumberType(value.type)) return { terms: [fusion.termOf(value)], elements: undefined };
    const lazy = fusion.tensorOf(value);
    return { terms: fusion.tensors.sizesOf(lazy), elements: lazy.elements, innerDim: lazy.innerDim };
  }

  /** What holds for the arguments of `call`, and for those of the other calls that are known by now. */
  private assumedAt(call: Operation, layer: Operation, earlier: Fused | undefined): Fused["assumed"] {
    const calls = (call.block?.ops ?? []).filter((op) => this.layerOf(op) === layer);
    return call.operands.map((value, i) => {
      const values = calls.map((other) => other.operand(i));
      if (i === 0) return { terms: [undefined], elements: undefined };
      if (values.every((other) => other === value)) return undefined;
      const known = values.filter((other) => this.fusion.lazies.has(other)).map((other) => this.describe(other));
      return [...known, earlier?.assumed[i] ?? []].flat().reduce(inCommon, this.describe(value));
    });
  }

  private bindArgument(body: Block, argument: Value, value: Value, assumed: Assumed | undefined): void {
    const { fusion } = this;
    const { algebra, emitter } = fusion;
    const passed = (type: Value["type"]): Value => body.addArgument(type, emitter.builder.location);
    if (!assumed || assumed.elements) fusion.alias(argument, value);
    else if (isNumberType(value.type)) fusion.bind(argument, assumed.terms[0] ?? algebra.outer(passed(value.type)));
    else {
      const { element, location } = fusion.tensorOf(value);
      const flat = passed(dynamicTensor(1, element)).as(rankedTensor);
      fusion.lazies.set(
        argument,
        this.holding(flat, assumed, () => passed(indexType), location),
      );
    }
  }

  /** A tensor that has been checked where it was made. `next` gives each size that `terms` leave out. */
  private holding(
    flat: Value,
    { terms, innerDim }: Omit<Assumed, "elements">,
    next: () => Value,
    location: Location,
  ): LazyTensor {
    const { algebra, tensors } = this.fusion;
    const sizes = this.fusion.assumedSizes(terms.map((term) => term ?? algebra.outer(next())));
    return tensors.holding(flat.as(rankedTensor), sizes, location, innerDim);
  }

  private fuse(call: Operation, layer: Operation, assumed: Fused["assumed"]): Fused {
    const { fusion, symbols } = this;
    const { emitter, tensors } = fusion;
    const { block } = emitter.builder;
    const old = layer.regions[0].body;
    const body = new Block();
    const isOwn = (term: Term): term is Term => term.isData || (term.kind === "outer" && term.value.block === body);
    const results: Value[] = [];
    const given = fusion.inside(new Builder(body, undefined, call.location), () => {
      for (const argument of old.arguments)
        this.bindArgument(body, argument, call.operand(argument.index), assumed[argument.index]);
      for (let op = old.first; op?.next; op = op.next) this.visit(op);
      return old.terminator.operands.map((value) => {
        const isNumber = isNumberType(value.type);
        const { terms: all, innerDim } = this.describe(value);
        if (!isNumber) results.push(tensors.store(fusion.tensorOf(value), innerDim));
        const terms = all.map((term) => {
          if (!term || findTerms([term], isOwn).length === 0) return term;
          results.push(emitter.typed(term, isNumber ? value.type : indexType));
          return undefined;
        });
        return { terms, innerDim };
      });
    });
    const made = layerFunction(
      symbols.module.regions[0].body,
      symbols.freshName("layer"),
      body,
      results,
      call.location,
    );
    return { ...made, assumed, given, block };
  }

  private argumentsOf(call: Operation, { assumed }: Fused): Value[] {
    const { fusion } = this;
    return call.operands.flatMap((value, i) => {
      const { terms, elements, innerDim } = assumed[i] ?? {};
      if (!terms || elements) return [];
      if (isNumberType(value.type)) return terms[0] ? [] : fusion.rebuilt(value);
      const lazy = fusion.tensorOf(value);
      const open = fusion.tensors.sizesOf(lazy).filter((_, dim) => !terms[dim]);
      return [fusion.tensors.store(lazy, innerDim), ...open.map(fusion.emitter.index)];
    });
  }

  private fits(call: Operation, { assumed, block }: Fused): boolean {
    const holds = (each: Assumed | undefined, i: number): boolean =>
      !each || isEqual(each, inCommon(each, this.describe(call.operand(i))));
    return block === this.fusion.emitter.builder.block && assumed.every(holds);
  }

  private inline(call: Operation, layer: Operation): void {
    const { fusion } = this;
    const own = new Cloner().cloneOp(layer);
    own.walk((op) => {
      op.location = locationsByLayer(op.location)?.[layerNumberOf(call)] ?? op.location;
    });
    const { body } = own.regions[0];
    for (const argument of body.arguments) fusion.alias(argument, call.operand(argument.index));
    for (let op = body.first; op?.next; op = op.next) this.visit(op);
    for (const result of call.results) fusion.alias(result, body.terminator.operand(result.index));
  }

  call(call: Operation, layer: Operation): void {
    const { fusion } = this;
    if (
      !this.isWanted ||
      !fusion.decisions.take(SHARE_LAYER, call.location, () => `layer ${layerNumberOf(call)} of a run of equal ones`)
    ) {
      this.inline(call, layer);
      return;
    }
    const earlier = this.fused.get(layer);
    const fused =
      earlier && this.fits(call, earlier) ? earlier : this.fuse(call, layer, this.assumedAt(call, layer, earlier));
    this.fused.set(layer, fused);
    const args = this.argumentsOf(call, fused);
    noteRunningLayer(fusion.emitter.builder, this.symbols.module, layerNumberOf(call));
    const returned = callLayer(fusion.emitter.builder, fused, args).values();
    const next = (): Value => required(returned.next().value, "result of a layer");
    for (const result of call.results) {
      const given = fused.given[result.index];
      if (isNumberType(result.type)) fusion.bind(result, given.terms[0] ?? fusion.algebra.outer(next()));
      else fusion.lazies.set(result, this.holding(next(), given, next, call.location));
    }
  }
}
