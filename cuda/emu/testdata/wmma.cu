// D = A·B + C by tiles of wmma, a warp to a tile. The test defines the types, the
// tile and the layouts. Matrices are packed, and D takes the place of C.
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;

template <class Layout> __device__ int offset(int row, int col, int rows, int cols);
template <> __device__ int offset<row_major>(int row, int col, int, int cols) { return row * cols + col; }
template <> __device__ int offset<col_major>(int row, int col, int rows, int) { return col * rows + row; }

template <class Layout> __device__ int stride(int rows, int cols) { return offset<Layout>(1, 1, rows, cols) - 1; }

extern "C" __global__ void product(const STORED *A, const STORED *B, SUM *C) {
  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  const int row = warp / (SIZE / TILE_N) * TILE_M, col = warp % (SIZE / TILE_N) * TILE_N;
  const layout_t layout = offset<LAYOUT_A>(0, 1, 2, 2) == 1 ? mem_row_major : mem_col_major;
  fragment<matrix_a, TILE_M, TILE_N, TILE_K, FACTOR, LAYOUT_A> a;
  fragment<matrix_b, TILE_M, TILE_N, TILE_K, FACTOR, LAYOUT_B> b;
  fragment<accumulator, TILE_M, TILE_N, TILE_K, SUM> sum;
  C += offset<LAYOUT_A>(row, col, SIZE, SIZE);
  load_matrix_sync(sum, C, SIZE, layout);
  for (int k = 0; k < DEPTH; k += TILE_K) {
    load_matrix_sync(a, A + offset<LAYOUT_A>(row, k, SIZE, DEPTH), stride<LAYOUT_A>(SIZE, DEPTH));
    load_matrix_sync(b, B + offset<LAYOUT_B>(k, col, DEPTH, SIZE), stride<LAYOUT_B>(DEPTH, SIZE));
    mma_sync(sum, a, b, sum);
  }
  store_matrix_sync(C, sum, SIZE, layout);
}
