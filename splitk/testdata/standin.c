// A stand-in for cuBLASLt's heuristic, built against the real header. It refuses a
// query that is not posed as torch poses it, and otherwise makes a choice up.
#include <cublasLt.h>
#include <stdlib.h>
#include <string.h>

typedef struct { uint64_t attribute[32]; } Object;
typedef struct { cudaDataType type; uint64_t rows, cols; int64_t ld; } Layout;

static int live;
int standInLiveObjects(void) { return live; }

static cublasStatus_t make(void *out, size_t size) {
  live++;
  *(void **)out = calloc(1, size);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t drop(void *object) {
  live--;
  free(object);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t set(void *object, int which, const void *value, size_t size, size_t wanted) {
  if (size != wanted) return CUBLAS_STATUS_INVALID_VALUE;
  memcpy(&((Object *)object)->attribute[which], value, size);
  return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion(void) { return 120803; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) { return make(handle, 1); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return drop(handle); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t desc) { return drop(desc); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return drop(layout); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) { return make(pref, sizeof(Object)); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) { return drop(pref); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *desc, cublasComputeType_t compute, cudaDataType_t scale) {
  return compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F ? make(desc, sizeof(Object)) : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows, uint64_t cols, int64_t ld) {
  make(layout, sizeof(Layout));
  *(Layout *)*layout = (Layout){type, rows, cols, ld};
  return ld == (int64_t)rows ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t desc, cublasLtMatmulDescAttributes_t which, const void *value, size_t size) {
  switch (which) {
  case CUBLASLT_MATMUL_DESC_FAST_ACCUM:
    return set(desc, which, value, size, sizeof(int8_t));
  case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER:
  case CUBLASLT_MATMUL_DESC_B_SCALE_POINTER:
  case CUBLASLT_MATMUL_DESC_D_SCALE_POINTER:
  case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
    return set(desc, which, value, size, sizeof(void *));
  default:
    return set(desc, which, value, size, sizeof(int32_t));
  }
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref, cublasLtMatmulPreferenceAttributes_t which, const void *value, size_t size) {
  return set(pref, which, value, size, which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? sizeof(uint64_t) : sizeof(uint32_t));
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t layoutA,
    cublasLtMatrixLayout_t layoutB, cublasLtMatrixLayout_t layoutC, cublasLtMatrixLayout_t layoutD,
    cublasLtMatmulPreference_t pref, int wanted, cublasLtMatmulHeuristicResult_t results[], int *found) {
  const uint64_t *op = ((Object *)desc)->attribute, *limits = ((Object *)pref)->attribute;
  const Layout *a = (Layout *)layoutA, *b = (Layout *)layoutB, *c = (Layout *)layoutC, *d = (Layout *)layoutD;
  const int bias = op[CUBLASLT_MATMUL_DESC_EPILOGUE] == CUBLASLT_EPILOGUE_BIAS && op[CUBLASLT_MATMUL_DESC_BIAS_POINTER];
  const int narrow = d->type == CUDA_R_8F_E4M3 || d->type == CUDA_R_8F_E5M2;
  const uint64_t addend = bias ? op[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] : narrow ? CUDA_R_16F : d->type;
  if (!handle || wanted != 1 || op[CUBLASLT_MATMUL_DESC_TRANSA] != CUBLAS_OP_T || op[CUBLASLT_MATMUL_DESC_TRANSB] != CUBLAS_OP_N ||
      !op[CUBLASLT_MATMUL_DESC_A_SCALE_POINTER] || !op[CUBLASLT_MATMUL_DESC_B_SCALE_POINTER] || c->type != addend ||
      a->rows != b->rows || a->cols != d->rows || b->cols != d->cols || c->rows != d->rows || c->cols != d->cols)
    return CUBLAS_STATUS_INTERNAL_ERROR;
  if (a->rows == 48) return CUBLAS_STATUS_NOT_SUPPORTED;

  // Few rows of our A, which is cuBLASLt's B, make it split; each other fact leaves a mark.
  int32_t *config = (int32_t *)&results[0].algo;
  memset(results, 0, sizeof *results);
  config[CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = !limits[CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES] || b->cols > 32 ? 1 :
      2 + (b->type == CUDA_R_8F_E5M2) + 2 * bias + 4 * (limits[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES] == 256);
  config[CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION] = op[CUBLASLT_MATMUL_DESC_FAST_ACCUM];
  config[CUBLASLT_ALGO_CONFIG_ID] = 35;
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo, cublasLtMatmulAlgoConfigAttributes_t which, void *value, size_t size, size_t *written) {
  if (size != sizeof(int32_t)) return CUBLAS_STATUS_INVALID_VALUE;
  memcpy(value, (const int32_t *)algo + which, *written = size);
  return CUBLAS_STATUS_SUCCESS;
}
