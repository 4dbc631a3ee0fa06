import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "../../api/ir.ts";
import { Source } from "../../ir/source.ts";
import { CATALOGUE, PROGRAM } from "../../testing/samples.ts";
import { print } from "../print.ts";
import { Decoder } from "./decoder.ts";
import { Encoder } from "./encoder.ts";
import { bytecodeChunks } from "./write.ts";

const read = (input) => parse(input, { allowUnregistered: true });
const encode = (text, options) => new Uint8Array(Buffer.concat(bytecodeChunks(read(text), options)));
const fullText = (input) => print(read(input), { generic: true, debugInfo: true });

function written(write) {
  const out = new Encoder();
  write(out);
  return Buffer.concat(out.chunks());
}

test("a number's first byte says how long it is", () => {
  const hex = (value) => written((out) => out.number(value)).toString("hex");
  assert.deepEqual([0, 127, 128, 2 ** 21].map(hex), ["01", "ff", "0202", "08000002"]);
});

test("numbers read back", () => {
  const readsBack = (natural, signed) => {
    const bytes = written((out) => [out.number(natural), out.signed(signed)]);
    const d = new Decoder(new Source("numbers", bytes), 0, bytes.length);
    assert.deepEqual([d.number(), d.signed(), d.atEnd], [natural, signed, true]);
  };
  const natural = fc.oneof(fc.nat(2 ** 22), fc.maxSafeNat());
  fc.assert(fc.property(natural, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), readsBack), { seed: 1 });
});

test("every type, attribute and part of an op survives", () => {
  for (const text of [CATALOGUE, PROGRAM]) assert.equal(fullText(encode(text)), fullText(text));
});

test("every version reads back", () => {
  const text = PROGRAM.replace("<{mode = 1}>", "");
  for (let version = 0; version <= 6; version++) assert.equal(fullText(encode(text, { version })), fullText(text));
  assert.throws(() => encode(PROGRAM, { version: 4 }), /cannot hold properties/);
  assert.throws(() => encode(text, { version: 7 }), /unsupported version/);
});

test("a resource is an aligned view of the input", () => {
  const bytes = encode(PROGRAM);
  const blobs = [];
  read(bytes).walk((op) => blobs.push(op.attribute("value")?.resource?.bytes));
  const blob = blobs.find(Boolean);
  assert.equal(blob.buffer, bytes.buffer);
  assert.equal(blob.byteOffset % 64, 0);
});

test("the data of resources can be left out", () => {
  const text = print(read(encode(PROGRAM, { elideResources: true })));
  assert.match(text, /dense_resource<weights>/);
  assert.doesNotMatch(text, /dialect_resources/);
});

test("a newer version is refused", () => {
  assert.throws(() => read(encode(PROGRAM).with(4, 2 * 7 + 1)), /version 7 is newer/);
});
