package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEmbeddedPTXIsCurrent(t *testing.T) {
	paths, err := filepath.Glob("../../*/*.cu")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %v, %v", paths, err)
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if ptx, _ := os.ReadFile(ptxPath(path)); !strings.HasPrefix(string(ptx), header(path, source)) {
			t.Errorf("%s is stale; run go generate ./cuda/...", ptxPath(path))
		}
	}
}
