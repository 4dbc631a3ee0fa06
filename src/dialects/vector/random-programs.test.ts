import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { interpretMain, optimized } from "../../testing/ir.ts";
import { poison, product, range, ShapedData } from "../kit.ts";

const typeOf = (shape, element = "i16") => `vector<${shape.map((size) => `${size}x`).join("")}${element}>`;
const partOf = (shape) => (shape.length === 0 ? "i16" : typeOf(shape));
const TENSOR = "tensor<3x4xi16>";

/** A chain of vector ops, each picked by the next of `choices`. */
class VectorProgram {
  lines = [];
  arguments = [];
  tensor = "%t";

  constructor(choices) {
    this.choices = choices;
    this.next = 0;
  }

  below = (count) => this.choices[this.next++ % this.choices.length] % count;
  pick = (items) => items[this.below(items.length)];
  shape = (rank = this.below(4)) => range(rank).map(() => this.pick([1, 1, 2, 2, 3]));
  order = (rank) => range(rank).reduce((order, dim) => order.toSpliced(this.below(dim + 1), 0, dim), []);
  index = (size) => (this.below(6) === 0 ? this.pick(["%i", "%c0", "%c1"]) : this.below(size));

  emit(text, shape) {
    const name = `%v${this.lines.length}`;
    this.lines.push(`${name} = ${text}`);
    return { name, shape, type: shape && typeOf(shape) };
  }

  scalar() {
    return this.below(3) === 0 ? this.emit(`arith.constant ${this.below(9)} : i16`).name : this.pick(["%x", "%y"]);
  }

  leaf(shape) {
    const [type, lanes] = [typeOf(shape), range(product(shape))];
    const kind = this.below(6);
    if (kind === 0) return this.emit(`vector.broadcast ${this.scalar()} : i16 to ${type}`, shape);
    if (kind === 1) return this.emit(`vector.from_elements ${lanes.map(() => this.scalar())} : ${type}`, shape);
    if (kind === 2) {
      const digits = lanes.map(() => `0${this.below(10)}00`).join("");
      return this.emit(`arith.constant dense<"0x${digits}"> : ${type}`, shape);
    }
    return { name: `%a${this.arguments.push(shape) - 1}`, shape, type };
  }

  mask(shape) {
    const sizes = shape.map(() => this.pick(["%c0", "%c1", "%c2", "%c3", "%c3", "%i"]));
    return this.emit(`vector.create_mask ${sizes} : ${typeOf(shape, "i1")}`).name;
  }

  transfer(dims, shape) {
    const indices = range(2).map(() => this.pick(["%c0", "%c0", "%c0", "%c1", "%c2"]));
    const results = dims.map((dim) => (dim < 0 ? 0 : `d${dim}`));
    const masked = [0, 1].filter((dim) => dims.includes(dim)).map((dim) => shape[dims.indexOf(dim)]);
    const mask = masked.length > 0 && this.below(5) === 0 ? `, ${this.mask(masked)}` : "";
    return [`[${indices}]`, `${mask} {permutation_map = affine_map<(d0, d1) -> (${results})>}`];
  }
}

const STEPS = {
  broadcast(p, { name, shape, type }) {
    const wide = [...p.shape(p.below(2)), ...shape.map((size) => (size === 1 ? p.pick([1, 2]) : size))];
    return p.emit(`vector.broadcast ${name} : ${type} to ${typeOf(wide)}`, wide);
  },
  shapeCast(p, { name, shape, type }) {
    const sizes = p.order(shape.length).map((dim) => shape[dim]);
    const cast = p.pick([sizes, [1, ...shape], [...shape, 1], sizes.filter((size) => size > 1), [product(shape)]]);
    return p.emit(`vector.shape_cast ${name} : ${type} to ${typeOf(cast)}`, cast);
  },
  transpose(p, { name, shape, type }) {
    const order = p.order(shape.length);
    const moved = order.map((dim) => shape[dim]);
    return p.emit(`vector.transpose ${name}, [${order}] : ${type} to ${typeOf(moved)}`, moved);
  },
  extract(p, { name, shape, type }) {
    const position = shape.slice(0, p.below(shape.length + 1)).map(p.index);
    const rest = shape.slice(position.length);
    const part = p.emit(`vector.extract ${name}[${position}] : ${partOf(rest)} from ${type}`, rest);
    return rest.length > 0 ? part : p.emit(`vector.broadcast ${part.name} : i16 to vector<i16>`, []);
  },
  insert(p, { name, shape, type }) {
    const position = shape.slice(0, p.below(shape.length + 1)).map(p.index);
    const rest = shape.slice(position.length);
    const part = rest.length > 0 ? p.leaf(rest).name : p.scalar();
    return p.emit(`vector.insert ${part}, ${name}[${position}] : ${partOf(rest)} into ${type}`, shape);
  },
  slice(p, { name, shape, type }) {
    if (shape.length === 0) return undefined;
    const offsets = shape.slice(0, 1 + p.below(shape.length)).map(p.below);
    const sizes = offsets.map((offset, dim) => 1 + p.below(shape[dim] - offset));
    const box = [...sizes, ...shape.slice(sizes.length)];
    const attributes = `{offsets = [${offsets}], sizes = [${sizes}], strides = [${sizes.map(() => 1)}]}`;
    return p.emit(`vector.extract_strided_slice ${name} ${attributes} : ${type} to ${typeOf(box)}`, box);
  },
  insertSlice(p, { name, shape, type }) {
    if (shape.length === 0) return undefined;
    const offsets = shape.map(p.below);
    const part = p.leaf(offsets.map((offset, dim) => 1 + p.below(shape[dim] - offset)).slice(p.below(shape.length)));
    const attributes = `{offsets = [${offsets}], strides = [${part.shape.map(() => 1)}]}`;
    return p.emit(`vector.insert_strided_slice ${part.name}, ${name} ${attributes} : ${part.type} into ${type}`, shape);
  },
  shuffle(p, { name, shape, type }) {
    const rows = range(1 + p.below(4)).map(() => p.below(2 * (shape[0] ?? 1) + 1) - 1);
    const text = `vector.shuffle ${name}, ${p.leaf(shape).name} [${rows}] : ${type}, ${type}`;
    return p.emit(text, [rows.length, ...shape.slice(1)]);
  },
  reduce(p, { name, shape, type }) {
    const dims = range(shape.length).filter(() => p.below(2));
    const rest = shape.filter((_, dim) => !dims.includes(dim));
    if (rest.length === 0) return undefined;
    const text = `vector.multi_reduction <add>, ${name}, ${p.leaf(rest).name} [${dims}] : ${type} to ${typeOf(rest)}`;
    const masked = () => `vector.mask ${p.mask(shape)} { ${text} } : ${typeOf(shape, "i1")} -> ${typeOf(rest)}`;
    return p.emit(p.below(2) ? text : masked(), rest);
  },
  throughTensor(p, { name, shape, type }) {
    if (shape.length > 2) return undefined;
    const written = p.order(2).slice(0, shape.length);
    const [at, how] = p.transfer(written, shape);
    p.tensor = p.emit(`vector.transfer_write ${name}, ${p.tensor}${at} ${how} : ${type}, ${TENSOR}`).name;
    const order = p.order(shape.length + p.below(2));
    const [dims, sizes] = [order.map((i) => written[i] ?? -1), order.map((i) => shape[i] ?? 2)];
    const [from, manner] = p.transfer(dims, sizes);
    return p.emit(`vector.transfer_read ${p.tensor}${from}, %x ${manner} : ${TENSOR}, ${typeOf(sizes)}`, sizes);
  },
};

function programOf(choices) {
  const p = new VectorProgram(choices);
  let value = p.leaf(p.shape());
  for (let steps = 2 + p.below(4); steps > 0; steps--) value = p.pick(Object.values(STEPS))(p, value) ?? value;
  const parameters = p.arguments.map((shape, i) => `, %a${i}: ${typeOf(shape)}`).join("");
  const text = `func.func @main(%x: i16, %y: i16, %i: index, %t: ${TENSOR}${parameters}) -> (${value.type}, ${TENSOR}) {
    ${range(4)
      .map((i) => `%c${i} = arith.constant ${i} : index`)
      .join("\n")}
    ${p.lines.join("\n")}
    return ${value.name}, ${p.tensor} : ${value.type}, ${TENSOR}
  }`;
  const shaped = [[3, 4], ...p.arguments].map((shape, i) =>
    ShapedData.generate(shape, (_, at) => BigInt(100 * (i + 1) + at)),
  );
  return { text, args: [-1n, -2n, BigInt(p.below(3)), ...shaped] };
}

test("canonicalizing keeps every lane that is not poison", () => {
  const choices = fc.noBias(fc.array(fc.nat(719), { minLength: 97, maxLength: 97 }));
  const keepsLanes = ({ text, args }) => {
    const rewritten = optimized(text, "canonicalize");
    const [before, after] = [text, rewritten].map((each) => interpretMain(each, ...args));
    for (const [result, expected] of before.entries())
      for (const [i, lane] of Array.from(expected.elements ?? []).entries())
        if (lane !== poison) assert.equal(after[result].elements?.[i], lane, `${text}\n${rewritten}`);
  };
  fc.assert(fc.property(choices.map(programOf), keepsLanes), { seed: 1, numRuns: 200, endOnFailure: true });
});
