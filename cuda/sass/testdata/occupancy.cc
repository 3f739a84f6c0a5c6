// Asks NVIDIA's calculator, cuda_occupancy.h, how many blocks fit for each line of the input.
#include <cstdio>

int main() {
  int sm, resident, kib, registers, barriers, threads, dynamic;
  while (scanf("%d %d %d %d %d %d %d", &sm, &resident, &kib, &registers, &barriers, &threads, &dynamic) == 7) {
    cudaOccDeviceProp gpu;
    gpu.computeMajor = sm / 10;
    gpu.computeMinor = sm % 10;
    gpu.maxThreadsPerBlock = 1024;
    gpu.maxThreadsPerMultiprocessor = resident;
    gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536;
    gpu.warpSize = 32;
    gpu.numSms = 1;
    gpu.reservedSharedMemPerBlock = sm < 80 ? 0 : 1024;
    gpu.sharedMemPerBlock = 48 << 10;
    gpu.sharedMemPerMultiprocessor = kib << 10;
    gpu.sharedMemPerBlockOptin = gpu.sharedMemPerMultiprocessor - gpu.reservedSharedMemPerBlock;

    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.numBlockBarriers = barriers;

    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, dynamic)) return 1;
    printf("%d %d %d %d %d %d\n", sm, registers, barriers, threads, dynamic, result.activeBlocksPerMultiprocessor);
  }
}
