// Kernels whose results programs_test.go predicts. Each takes one buffer.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/barrier>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(int *out)
#define T int(threadIdx.x)
#define I int(blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(collatz) {
    int steps = 0;
    for (unsigned long long n = I + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    out[I] = steps;
}

KERNEL(places) {
    int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int b = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int i = b * blockDim.x * blockDim.y * blockDim.z + t;
    out[i] = i;
}

__constant__ short weights[4] = {3, -5, 7, -11};
__device__ int table[3] = {100, 200, 300};
__device__ int *middle = table + 1;

KERNEL(spaces) {
    extern __shared__ int dynamic[];
    __shared__ signed char bytes[128];
    int own[7];
    for (int i = 0; i < 7; i++) own[(i + T) % 7] = i;
    dynamic[T] = T, bytes[T] = -T;
    __syncthreads();
    int *anywhere[] = {own + out[I], dynamic + 5, middle};
    out[I] = *anywhere[T % 3] + weights[T % 4] * bytes[blockDim.x - 1 - T];
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

struct Triple { char a; double b; int c[3]; };
__device__ __noinline__ Triple rotate(Triple t, int *count) {
    ++*count;
    __syncthreads();
    return {char(t.c[0]), t.b * 2, {t.c[1], t.c[2], t.a}};
}

struct Shape { __device__ virtual int area(int side) = 0; };
struct Square : Shape { __device__ int area(int side) { return side * side; } };
struct Strip : Shape { __device__ int area(int side) { return side; } };

KERNEL(calls) {
    int count = 0;
    Triple t = rotate(rotate({1, 0.25 * T, {2, 3, T}}, &count), &count);
    Shape *shape = T % 2 ? (Shape *)new Square : new Strip;
    out[I] = fibonacci(T % 12) + t.a + int(t.b) + t.c[0] + count + shape->area(T);
    free(shape);
}

KERNEL(warps) {
    int x = T;
    for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0u, x, d);
    // The two arms meet although they are different instructions.
    int partner;
    if (T % 2) asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // odd" : "=r"(partner) : "r"(3 * T));
    else asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // even" : "=r"(partner) : "r"(5 * T));
    out[I] = x + partner + __syncthreads_count(T % 3 == 0) + __syncthreads_and(T < 999) + __syncthreads_or(T < 0);
}

KERNEL(groups) {
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int sum = cg::reduce(tile, T, cg::plus<int>());
    if (T % 4 == 1) sum += 1000 * cg::coalesced_threads().thread_rank();
    out[I] = sum;
}

KERNEL(primitives) {
    using Sort = cub::BlockRadixSort<int, 96, 1>;
    using Scan = cub::BlockScan<int, 96>;
    __shared__ union { Sort::TempStorage sort; Scan::TempStorage scan; } storage;
    int keys[] = {T * 37 % 96 - 40};
    Sort(storage.sort).Sort(keys);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(keys[0], out[I]);
}

KERNEL(copies) {
    __shared__ alignas(16) int first[96], second[96];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (T == 0) init(&barrier, blockDim.x);
    out[I] = I;
    __syncthreads();
    __pipeline_memcpy_async(first + T, out + I, 4, T % 2 * 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    cuda::memcpy_async(cg::this_thread_block(), second, out + I - T, cuda::aligned_size_t<16>(sizeof second), barrier);
    barrier.arrive_and_wait();
    out[I] = first[95 - T] + 1000 * second[95 - T];
}

// Every thread waits for the next, which is often in a later warp.
KERNEL(relay) {
    __shared__ volatile int turn;
    if (T == 0) turn = blockDim.x - 1;
    __syncthreads();
    while (turn != T) {}
    out[I] = T + 1 < blockDim.x ? ((volatile int *)out)[I + 1] + 1 : 0;
    __threadfence_block();
    turn = T - 1;
}

__device__ int lock, holders;

KERNEL(mutex) {
    while (atomicCAS(&lock, 0, 1)) {}
    ++*(volatile int *)&holders;
    __threadfence();
    atomicExch(&lock, 0);
    cg::this_grid().sync();
    out[I] = *(volatile int *)&holders;
}

KERNEL(producers) {
    __shared__ int mail[32];
    if (T < 32) {
        mail[T] = 7 * T;
        asm volatile("bar.arrive 1, 96;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 96;" ::: "memory");
        out[I] = mail[T % 32];
    }
}

KERNEL(early) {
    __shared__ int seen[96];
    if (T % 5 == 0) return;
    seen[T] = T;
    __syncthreads();
    out[I] = seen[T / 5 * 5 + 1 < 96 ? T / 5 * 5 + 1 : T];
}

// The library's sine and exponential use carry chains, local arrays and directed rounding.
KERNEL(library) {
    double big = 1e15 + I * 1e12;
    out[I] = lrint(1e6 * sin(big)) + lrintf(100 * expf(T / 32.0f));
}
