// D = A·B for row-major 16×16 matrices of f16, through shared memory, as hand-written kernels do it.
typedef unsigned short half_bits;

extern "C" __global__ void product(const half_bits *A, const half_bits *B, half_bits *D) {
  __shared__ __align__(16) half_bits tiles[3][16][24];
  const int lane = threadIdx.x;
  for (int i = lane; i < 256; i += 32) tiles[0][i / 16][i % 16] = A[i], tiles[1][i / 16][i % 16] = B[i];
  __syncwarp();
  auto row = [&](int tile) { return (unsigned)__cvta_generic_to_shared(&tiles[tile][lane % 16][lane / 16 * 8]); };
  unsigned a[4], b[4], d[4] = {};
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(row(0)) : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(b[0]), "=r"(b[1]) : "r"(row(1)) : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.b16 {%0,%1}, [%2];" : "=r"(b[2]), "=r"(b[3]) : "l"(&tiles[1][lane % 16][8]) : "memory");
  for (int i = 2; i < 4; i++) asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(b[i]));
  for (int n = 0; n < 4; n += 2)
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
                 : "+r"(d[n]), "+r"(d[n + 1]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[n]), "r"(b[n + 1]));
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(row(2)), "r"(d[0]), "r"(d[2]), "r"(d[1]), "r"(d[3]) : "memory");
  __syncwarp();
  for (int i = lane; i < 256; i += 32) D[i] = tiles[2][i % 16][i / 16];
}
