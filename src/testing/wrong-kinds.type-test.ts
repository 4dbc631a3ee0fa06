// Only `tsc` runs this: each line that expects an error must be refused, and its neighbour accepted.
import * as arith from "../dialects/arith/ops.ts";
import {
  anyTensor,
  type Builder,
  type IndexType,
  type MemRefType,
  rule,
  type TensorType,
  type Value,
} from "../dialects/kit.ts";
import * as tensor from "../dialects/tensor/ops.ts";

declare const b: Builder;
declare const index: Value<IndexType>;
declare const ofTensor: Value<TensorType>;
declare const ofMemRef: Value<MemRefType>;
declare const ofEither: Value<TensorType | MemRefType>;

b.create(tensor.Dim, { source: ofTensor, index });
// @ts-expect-error a memref is no tensor
b.create(tensor.Dim, { source: ofMemRef, index });

if (ofEither.is(anyTensor)) b.create(tensor.Dim, { source: ofEither, index });
// @ts-expect-error it could be a memref until it is narrowed
b.create(tensor.Dim, { source: ofEither, index });

rule("gives-an-index", tensor.Dim, { match: () => true, build: () => index });
// @ts-expect-error a memref cannot replace an integer
rule("gives-a-memref", arith.AddI, { match: () => true, build: () => ofMemRef });
