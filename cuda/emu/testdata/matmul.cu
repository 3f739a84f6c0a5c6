// Matmuls as people write them. Each takes row-major n x n matrices and adds the
// products in the order of k.
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

template <class Index, class In, class Out>
__device__ void output(const In *a, const In *b, Out *c, Index n, Index row, Index col) {
    if (row >= n || col >= n) return;
    Out sum = 0;
    for (Index k = 0; k < n; k++) sum += Out(a[row * n + k]) * Out(b[k * n + col]);
    c[row * n + col] = sum;
}

KERNEL naive(const float *a, const float *b, float *c, int n) { output<int>(a, b, c, n, Y, X); }
KERNEL uncoalesced(const float *a, const float *b, float *c, int n) { output<int>(a, b, c, n, X, Y); }
KERNEL flat(const float *a, const float *b, float *c, int n) { output<int>(a, b, c, n, X / n, X % n); }
KERNEL wide(const float *a, const float *b, float *c, int n) { output<size_t>(a, b, c, n, Y, X); }
KERNEL doubles(const double *a, const double *b, double *c, int n) { output<int>(a, b, c, n, Y, X); }
KERNEL halves(const __half *a, const __half *b, float *c, int n) { output<int>(a, b, c, n, Y, X); }

// The output starts as zeros.
KERNEL inPlace(const float *a, const float *b, float *c, int n) {
    int row = Y, col = X;
    if (row < n && col < n)
        for (int k = 0; k < n; k++) c[row * n + col] += a[row * n + k] * b[k * n + col];
}

// Only ptxas fuses a product into a subtraction.
KERNEL subtracting(const float *a, const float *b, float *c, int n) {
    int row = Y, col = X;
    if (row >= n || col >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum -= a[row * n + k] * b[k * n + col];
    c[row * n + col] = -sum;
}

// A block of SIDE x SIDE threads computes EACH x EACH outputs in each thread.
template <int SIDE, int EACH>
__device__ void tiles(const float *a, const float *b, float *c, int n) {
    __shared__ float as[SIDE * EACH][SIDE], bs[SIDE][SIDE * EACH];
    int x = threadIdx.x, y = threadIdx.y, row = Y * EACH, col = X * EACH;
    float sum[EACH][EACH] = {};
    for (int t = 0; t < n; t += SIDE) {
        for (int i = 0; i < EACH; i++) {
            as[y * EACH + i][x] = row + i < n && t + x < n ? a[(row + i) * n + t + x] : 0;
            bs[y][x * EACH + i] = col + i < n && t + y < n ? b[(t + y) * n + col + i] : 0;
        }
        __syncthreads();
        for (int k = 0; k < SIDE; k++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++) sum[i][j] += as[y * EACH + i][k] * bs[k][x * EACH + j];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            if (row + i < n && col + j < n) c[(row + i) * n + col + j] = sum[i][j];
}

KERNEL tiled8(const float *a, const float *b, float *c, int n) { tiles<8, 1>(a, b, c, n); }
KERNEL tiled16(const float *a, const float *b, float *c, int n) { tiles<16, 1>(a, b, c, n); }
KERNEL tiled32(const float *a, const float *b, float *c, int n) { tiles<32, 1>(a, b, c, n); }
KERNEL registers(const float *a, const float *b, float *c, int n) { tiles<8, 4>(a, b, c, n); }
