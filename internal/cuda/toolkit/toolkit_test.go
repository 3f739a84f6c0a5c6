package toolkit

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestFindsPipWheels(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "env[1]")
	want := filepath.Join(prefix, "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
	if err := errors.Join(os.MkdirAll(filepath.Dir(want), 0o700), os.WriteFile(want, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"ULPLAB_CUDA", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		t.Setenv(name, "")
	}
	t.Setenv("VIRTUAL_ENV", prefix)
	if got, err := Find().NVRTC(); got != want {
		t.Errorf("found %q, %v", got, err)
	}
}
