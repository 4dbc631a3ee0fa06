// The numbers of the fields of onnx.proto that inference needs, under their names there.

export const MODEL = { ir_version: 1, graph: 7, opset_import: 8, functions: 25 } as const;
export const OPSET = { domain: 1, version: 2 } as const;
export const GRAPH = {
  node: 1,
  initializer: 5,
  input: 11,
  output: 12,
  value_info: 13,
  sparse_initializer: 15,
} as const;
export const NODE = { input: 1, output: 2, name: 3, op_type: 4, attribute: 5, domain: 7, overload: 8 } as const;

export const FUNCTION = {
  name: 1,
  input: 4,
  output: 5,
  node: 7,
  opset_import: 9,
  domain: 10,
  attribute_proto: 11,
  value_info: 12,
  overload: 13,
} as const;

export const ATTRIBUTE = {
  name: 1,
  f: 2,
  i: 3,
  s: 4,
  t: 5,
  g: 6,
  floats: 7,
  ints: 8,
  strings: 9,
  tp: 14,
  ref_attr_name: 21,
  sparse_tensor: 22,
} as const;

export const TENSOR = {
  dims: 1,
  data_type: 2,
  float_data: 4,
  int32_data: 5,
  int64_data: 7,
  name: 8,
  raw_data: 9,
  double_data: 10,
  uint64_data: 11,
  external_data: 13,
  data_location: 14,
} as const;

/** The `data_location` of a tensor whose data is in another file. */
export const EXTERNAL = 1;

export const ENTRY = { key: 1, value: 2 } as const;
export const SPARSE_TENSOR = { values: 1, indices: 2, dims: 3 } as const;
export const VALUE_INFO = { name: 1, type: 2 } as const;
export const TYPE = { tensor_type: 1, optional_type: 9 } as const;
export const OPTIONAL_TYPE = { elem_type: 1 } as const;
export const TENSOR_TYPE = { elem_type: 1, shape: 2 } as const;
export const SHAPE = { dim: 1 } as const;
export const DIMENSION = { dim_value: 1, dim_param: 2 } as const;
