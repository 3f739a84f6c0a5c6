// Kernels that between them reach most kinds of machine instruction, on every target.

__constant__ float weights[8];
__device__ int counter;

extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] - y[i];
}

extern "C" __global__ void logic(unsigned *p, unsigned mask, int n) {
  unsigned a = p[threadIdx.x], b = p[threadIdx.x + 32], c = p[threadIdx.x + 64];
  bool odd = a & 1, big = b > n, same = c == mask;
  p[0] = a | (b & ~c);
  p[1] = a ^ (b & c) ^ 0x5a5a;
  p[2] = (a & b) | (a & c) | (b & c);
  p[3] = __popc(a) + __clz(b) + __brev(c) + __byte_perm(a, b, c);
  p[4] = __ballot_sync(~0u, (odd ^ big) | same) + __match_any_sync(~0u, a);
  if (odd != (big && !same)) p[5] = a / b;
}

extern "C" __global__ void __launch_bounds__(256) reduce(const float4 *x, float *total, long long n) {
  __shared__ float partial[100];
  float sum = 0;
  for (long long i = threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += x[i].x * weights[i & 7] + x[i].w * x[i].y;
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  partial[threadIdx.x % 100] = sum;
  asm volatile("bar.sync 2;");
  if (threadIdx.x == 0) atomicAdd(total, partial[3] + partial[7] + atomicAdd(&counter, 1));
}

__device__ __noinline__ float slow(float x, float y) { return x / y + 1.5f; }

extern "C" __global__ void wide(double *d, float *f, long long *l, char c) {
  int i = threadIdx.x;
  float local[12];
  for (int j = 0; j < 12; j++) local[j] = f[j];
  d[i] = d[i] > 2 ? fma(d[i], d[i + 1], (double)l[i]) : d[i] + f[i];
  l[i] = (long long)d[i + 2] * l[i + 1] + atomicCAS((unsigned long long *)l, 1, c);
  f[i] = slow(local[l[0]], (float)d[3]) + __expf(f[i]);
  if (c) printf("%d\n", i);
}

extern "C" __global__ void tensor(const unsigned *in, float *out) {
  const unsigned *p = in + 3 * threadIdx.x;
  float *c = out + 4 * threadIdx.x;
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(p[0]), "r"(p[1]), "r"(p[2]));
}

extern "C" __global__ void choose(int *p) {
  for (int i = 0; i < p[1]; i++) switch (p[i + threadIdx.x]) {
    case 0: p[9] += 3; break;
    case 1: p[8] *= 5; continue;
    case 2: p[7] ^= i; break;
    case 3: return;
    case 4: p[6] = p[5]; break;
    case 5: __syncwarp(p[4]); break;
    case 6: __threadfence(); break;
    case 7: __trap();
  }
}
