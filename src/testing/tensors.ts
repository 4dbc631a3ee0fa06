import assert from "node:assert/strict";
import { test } from "node:test";
import { mainOf } from "./expressions.ts";
import { optimized } from "./ir.ts";
import { opsAfter } from "./linalg.ts";

/** `@main` as `mainOf` builds it, where `%c0` to `%c9` and `%cm1` are index constants, and `T<` is short for `tensor<`. */
export function tensorMain(parameters: string, body: string): string {
  const constants = [...new Set(body.match(/%cm?\d\b/g))].map(
    (name) => `${name} = arith.constant ${name.slice(2).replace("m", "-")} : index;`,
  );
  const [ops, resultType = body.split(/ (?::|to|into|->) /).at(-1)] = body.split(" => ");
  return mainOf(parameters, constants.join("") + ops, resultType).replaceAll("T<", "tensor<");
}

/** A name, `tensorMain`'s parameters and body, and what is expected. A body may end in ` => ` and its result's type. */
type Case<Expected> = readonly [name: string, parameters: string, body: string, expected: Expected];

/** Tests that `pipeline` keeps each result and leaves the named ops, apart from constants and size queries. */
export function testRewrites(pipeline: string, cases: readonly Case<string>[]): void {
  for (const [name, parameters, body, ops] of cases)
    test(name, () => assert.equal(opsAfter(pipeline, tensorMain(parameters, body)), ops));
}

/** Tests the canonical text of programs that cannot be run, such as faulty ones. */
export function testCanonicalText(cases: readonly Case<RegExp>[]): void {
  for (const [name, parameters, body, pattern] of cases)
    test(name, () => assert.match(optimized(tensorMain(parameters, body), "canonicalize"), pattern));
}
