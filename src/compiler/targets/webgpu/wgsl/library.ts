// Functions that shaders share. An i64 is a vec2<u32>, low word first, and any narrower integer is a u32.
// WGSL may assume that no float is infinite or NaN, so whatever must tell those apart looks at the bits.

const LIBRARY = `
fn opaque(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ launch.zero); }
fn floatOf(bits: u32) -> f32 { return bitcast<f32>(bits ^ launch.zero); }
fn magnitude(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }
fn withSign(x: f32, like: f32) -> f32 { return bitcast<f32>(magnitude(x) | (bitcast<u32>(like) & 0x80000000u)); }
fn unordered(a: f32, b: f32) -> bool { return max(magnitude(a), magnitude(b)) > 0x7f800000u; }
fn rank(x: f32) -> i32 { let m = i32(magnitude(x)); return select(m, -m, bitcast<i32>(x) < 0); }
fn signedRank(x: f32) -> i32 { let bits = bitcast<i32>(x); return bits ^ ((bits >> 31u) & 0x7fffffff); }
fn maximum(a: f32, b: f32) -> f32 {
  return select(select(a, b, signedRank(b) > signedRank(a)), floatOf(0x7fc00000u), unordered(a, b));
}
fn minimum(a: f32, b: f32) -> f32 {
  return select(select(a, b, signedRank(b) < signedRank(a)), floatOf(0x7fc00000u), unordered(a, b));
}
fn whole(rounded: f32, x: f32) -> f32 { return select(x, withSign(rounded, x), magnitude(x) < 0x4b000000u); }
fn exponential(x: f32) -> f32 {
  let beyond = select(floatOf(0x7f800000u), 0.0, bitcast<i32>(x) < 0);
  let isWithin = magnitude(x) < select(0x42b17218u, 0x42aeac50u, bitcast<i32>(x) < 0);
  return select(select(beyond, exp(x), isWithin), x, unordered(x, x));
}
fn scaledUp(x: f32, power: f32, unit: f32) -> f32 {
  return select(x * power, withSign(f32(magnitude(x)) * unit, x), magnitude(x) < 0x800000u);
}
fn scaledDown(x: f32, power: f32, unit: f32, least: f32) -> f32 {
  let small = withSign(bitcast<f32>(u32(round(abs(x) * unit))), x);
  return select(x * power, small, magnitude(x) < magnitude(least));
}
fn extended(x: u32) -> vec2<u32> { return vec2(x, u32(i32(x) >> 31u)); }
fn isNegative(a: vec2<u32>) -> bool { return i32(a.y) < 0; }
fn countOf(a: vec2<u32>) -> u32 { return select(select(min(a.x, 0x7fffffffu), 0x7fffffffu, a.y != 0u), 0u, isNegative(a)); }
fn add64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { let low = a.x + b.x; return vec2(low, a.y + b.y + u32(low < a.x)); }
fn sub64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }
fn negatedIf(a: vec2<u32>, condition: bool) -> vec2<u32> { return select(a, sub64(vec2(0u), a), condition); }
fn abs64(a: vec2<u32>) -> vec2<u32> { return negatedIf(a, isNegative(a)); }
fn mul64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let x = vec2(a.x & 0xffffu, a.x >> 16u);
  let y = vec2(b.x & 0xffffu, b.x >> 16u);
  let first = x.y * y.x + ((x.x * y.x) >> 16u);
  let second = x.x * y.y + (first & 0xffffu);
  return vec2(a.x * b.x, x.y * y.y + (first >> 16u) + (second >> 16u) + a.x * b.y + a.y * b.x);
}
fn lessU64(a: vec2<u32>, b: vec2<u32>) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }
fn lessS64(a: vec2<u32>, b: vec2<u32>) -> bool { return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y); }
fn shl64(a: vec2<u32>, n: u32) -> vec2<u32> {
  return select(vec2(a.x << n, (a.y << n) | ((a.x >> 1u) >> ~n)), vec2(0u, a.x << n), (n & 32u) != 0u);
}
fn shrU64(a: vec2<u32>, n: u32) -> vec2<u32> {
  return select(vec2((a.x >> n) | ((a.y << 1u) << ~n), a.y >> n), vec2(a.y >> n, 0u), (n & 32u) != 0u);
}
fn shrS64(a: vec2<u32>, n: u32) -> vec2<u32> { let fill = vec2(extended(a.y).y); return shrU64(a ^ fill, n) ^ fill; }
fn leading64(a: vec2<u32>) -> u32 { return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u); }
fn trailing64(a: vec2<u32>) -> u32 { return select(countTrailingZeros(a.x), 32u + countTrailingZeros(a.y), a.x == 0u); }
fn divU64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  if (a.y | b.y) == 0u { return vec2(a.x / b.x, 0u); }
  var rest = a;
  var quotient = vec2(0u);
  for (var bit = i32(leading64(b)) - i32(leading64(a)); bit >= 0; bit--) {
    let part = shl64(b, u32(bit));
    if !lessU64(rest, part) { rest = sub64(rest, part); quotient |= shl64(vec2(1u, 0u), u32(bit)); }
  }
  return quotient;
}
fn divS64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return negatedIf(divU64(abs64(a), abs64(b)), isNegative(a ^ b)); }
fn floatOfU32(a: u32) -> f32 { return select(f32(i32(a)), 2.0 * f32(i32((a >> 1u) | (a & 1u))), i32(a) < 0); }
fn floatOfU64(a: vec2<u32>) -> f32 {
  let dropped = 32u - countLeadingZeros(a.y);
  let top = shl64(a, 32u - dropped);
  return floatOfU32(top.y | u32(top.x != 0u)) * bitcast<f32>((127u + dropped) << 23u);
}
fn floatOfS64(a: vec2<u32>) -> f32 { return withSign(floatOfU64(abs64(a)), bitcast<f32>((a.y & 0x80000000u) | 0x3f800000u)); }
fn truncated(x: f32) -> vec2<u32> {
  let exponent = magnitude(x) >> 23u;
  let significand = vec2((bitcast<u32>(x) & 0x7fffffu) | 0x800000u, 0u);
  let size = select(shrU64(significand, min(150u - exponent, 63u)), shl64(significand, exponent - 150u), exponent > 150u);
  return negatedIf(size, bitcast<i32>(x) < 0);
}
fn halves(a: u32) -> vec2<i32> { return vec2(i32(a << 16u), i32(a)) >> vec2(16u); }
fn dotPairs(a: u32, b: u32) -> u32 { return u32(dot(halves(a), halves(b))); }
fn subPairs(a: u32, b: u32) -> u32 { return ((a - b) & 0xffffu) | (((a >> 16u) - (b >> 16u)) << 16u); }
fn dotQuads(a: u32, b: u32) -> u32 {
// if packed-dots
  return u32(dot4I8Packed(a ^ 0x80808080u, b) - dot4I8Packed(0x80808080u, b));
// else
  let shifts = vec4(24u, 16u, 8u, 0u);
  return u32(dot(vec4<i32>((vec4(a) << shifts) >> vec4(24u)), vec4<i32>(vec4(b) << shifts) >> vec4(24u)));
// end
}`;

const FUNCTIONS = new Map(
  LIBRARY.trim()
    .split(/\n(?=fn )/)
    .map((text) => [text.slice("fn ".length, text.indexOf("(")), text]),
);

/** The functions that `code` calls, and those that they call. */
export function functionsFor(code: string): string[] {
  const texts = new Set([code]);
  for (const text of texts)
    for (const [, name] of text.matchAll(/\b([a-z][a-zA-Z]+(?:32|64)?)\(/g)) {
      const called = FUNCTIONS.get(name);
      if (called) texts.add(called);
    }
  return [...texts].slice(1);
}
