// A stand-in for NVIDIA's driver. It is built against the real cuda.h, enforces the rules that
// the real one has for initialisation, contexts, threads and sticky errors, and hands the work
// to the test, which gives it to the emulator.
#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// The same list is in standin_test.go.
enum request { ALLOC, FREE, WRITE, READ, LOAD, UNLOAD, FUNCTION, GLOBAL, LAUNCH, POLL, OUTPUT, RESET };

static intptr_t (*serve)(intptr_t request, const void *args);
static int started, retained, context = 1, shared_limit = 48 << 10;
static CUresult sticky;
static _Thread_local int current;

void standInServe(intptr_t (*f)(intptr_t, const void *)) { serve = f; }
int standInRetained(void) { return retained; }

#define ASK(request, ...) ((CUresult)serve(request, (uintptr_t[]){__VA_ARGS__}))
#define W(x) ((uintptr_t)(x))
#define NEED_START if (!started) return CUDA_ERROR_NOT_INITIALIZED
#define NEED_CONTEXT                                                       \
  NEED_START;                                                              \
  if (current != context || !retained) return CUDA_ERROR_INVALID_CONTEXT;  \
  if (sticky) return sticky

CUresult cuInit(unsigned flags) { return (started = flags == 0) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
CUresult cuDriverGetVersion(int *version) { *version = 13020; return CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult e, const char **name) {
#define NAME(code) if (e == code) { *name = #code; return CUDA_SUCCESS; }
  NAME(CUDA_ERROR_INVALID_VALUE) NAME(CUDA_ERROR_OUT_OF_MEMORY) NAME(CUDA_ERROR_INVALID_CONTEXT)
  NAME(CUDA_ERROR_ILLEGAL_ADDRESS) NAME(CUDA_ERROR_MISALIGNED_ADDRESS) NAME(CUDA_ERROR_ASSERT)
  return CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGetErrorString(CUresult e, const char **text) { *text = "stand-in error"; return CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice *d, int ordinal) { NEED_START; *d = 7; return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS; }
#define NEED_DEVICE NEED_START; if (d != 7) return CUDA_ERROR_INVALID_DEVICE
CUresult cuDeviceGetName(char *name, int size, CUdevice d) { NEED_DEVICE; snprintf(name, size, "Stand-in GPU"); return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice d) { NEED_DEVICE; *bytes = (size_t)16 << 30; return CUDA_SUCCESS; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute a, CUdevice d) {
  NEED_DEVICE;
  switch (a) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 8; return CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 6; return CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 34; return CUDA_SUCCESS;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *c, CUdevice d) { NEED_DEVICE; retained++; *c = (CUcontext)W(context); return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice d) { NEED_DEVICE; return retained-- > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }
CUresult cuDevicePrimaryCtxReset(CUdevice d) { NEED_DEVICE; context++; sticky = CUDA_SUCCESS; return ASK(RESET, 0); }
CUresult cuCtxSetCurrent(CUcontext c) { NEED_START; current = (int)W(c); return CUDA_SUCCESS; }

static CUresult poll(void) {
  CUresult state = ASK(POLL, 0);
  return state == CUDA_ERROR_NOT_READY ? state : (sticky = state);
}

// Like the real driver, this leaves a kernel's output in the C library's buffer.
CUresult cuCtxSynchronize(void) {
  if (current != context) return CUDA_ERROR_INVALID_CONTEXT;
  while (!sticky && poll() == CUDA_ERROR_NOT_READY) {}
  char text[4096] = "";
  ASK(OUTPUT, W(text), sizeof text - 1);
  fputs(text, stdout);
  return sticky;
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t n) { NEED_CONTEXT; return n ? ASK(ALLOC, W(p), n) : CUDA_ERROR_INVALID_VALUE; }
CUresult cuMemFree(CUdeviceptr p) { NEED_CONTEXT; return ASK(FREE, p); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t n) { NEED_CONTEXT; return ASK(WRITE, to, W(from), n); }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t n) { NEED_CONTEXT; return ASK(READ, from, W(to), n); }

CUresult cuModuleLoadData(CUmodule *m, const void *image) { NEED_CONTEXT; return ASK(LOAD, W(m), W(image)); }
CUresult cuModuleUnload(CUmodule m) { NEED_CONTEXT; return ASK(UNLOAD, W(m)); }
CUresult cuModuleGetFunction(CUfunction *f, CUmodule m, const char *name) { NEED_CONTEXT; return ASK(FUNCTION, W(f), W(m), W(name)); }
CUresult cuModuleGetGlobal(CUdeviceptr *p, size_t *n, CUmodule m, const char *name) {
  NEED_CONTEXT;
  return ASK(GLOBAL, W(p), W(n), W(m), W(name));
}
CUresult cuFuncSetAttribute(CUfunction f, CUfunction_attribute a, int value) {
  NEED_CONTEXT;
  if (a != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > 99 << 10) return CUDA_ERROR_INVALID_VALUE;
  shared_limit = value;
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream stream, void **params, void **extra) {
  NEED_CONTEXT;
  if (stream || extra || shared > shared_limit) return CUDA_ERROR_INVALID_VALUE;
  return ASK(LAUNCH, W(f), gx, gy, gz, bx, by, bz, shared, W(params));
}

// An event is a number, and half a millisecond passes from each to the next.
CUresult cuEventCreate(CUevent *e, unsigned flags) { static uintptr_t made; NEED_CONTEXT; *e = (CUevent)++made; return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent e) { NEED_CONTEXT; return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent e, CUstream stream) { NEED_CONTEXT; return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent e) { NEED_CONTEXT; return poll(); }
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) { NEED_CONTEXT; *ms = 0.5f * (W(end) - W(start)); return CUDA_SUCCESS; }
