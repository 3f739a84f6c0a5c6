// The plain i, j, k loop at 1024. For each line of input it runs once and prints its seconds.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) void matmul(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

static double now(void) {
    struct timespec t;
    timespec_get(&t, TIME_UTC);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

int main(void) {
    volatile int n = 1024;
    float *m = malloc(3 * sizeof(float) * n * n);
    for (int i = 0; i < 2 * n * n; i++) m[i] = (i % 101 - 50) / 100.0f;
    while (getchar() != EOF) {
        double start = now();
        matmul(m, m + n * n, m + 2 * n * n, n);
        printf("%g\n", now() - start);
        fflush(stdout);
    }
}
