/** The position of `mlir_module_serialized` among the fields of JAX's `Exported` table. */
const MODULE_FIELD = 13;

/** What would be the module, if `bytes` are the FlatBuffer that JAX's `Exported.serialize()` gives. It has no magic number. */
export function moduleOfJaxExport(bytes: Uint8Array): Uint8Array | undefined {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const word = (at: number): number => (at >= 0 && at + 4 <= bytes.length ? view.getInt32(at, true) : Number.NaN);
  const table = word(0);
  const offsets = table - word(table);
  const field = table + (word(offsets + 4 + 2 * MODULE_FIELD) & 0xffff);
  const start = field + word(field) + 4;
  const length = word(start - 4);
  return length > 0 ? bytes.subarray(start, start + length) : undefined;
}
