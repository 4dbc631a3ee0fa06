// Calls the LLVM IR that docs/tutorial.md makes of matmul.mlir.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  float *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} Matrix;

#define FIELDS float *, float *, int64_t, int64_t, int64_t, int64_t, int64_t
Matrix matmul(FIELDS, FIELDS);

int main(void) {
  float a[8 * 16], b[16 * 8];
  for (int i = 0; i < 8 * 16; i++) a[i] = 0.5f, b[i] = 3;
  Matrix product = matmul(a, a, 0, 8, 16, 16, 1, b, b, 0, 16, 8, 8, 1);
  for (int j = 0; j < 8; j++) printf("%g%c", product.aligned[j], j < 7 ? ' ' : '\n');
  free(product.allocated);
}
