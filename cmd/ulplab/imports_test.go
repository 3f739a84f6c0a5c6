package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers are the top folders, from the one that may import all the others.
var layers = [][]string{{"cmd"}, {"magics"}, {"inspector"}, {"experiment"}, {"splitk", "cuda"}, {"numeric"}}

// leaves import no other layer. The kernel imports nothing of ours at all.
var leaves = []string{"inspector/view", "experiment/record", "cuda/ptx", "numeric"}

// layerOf places internal/cuda/launch, for example, in the layer of cuda.
func layerOf(pkg string) int {
	top, _, _ := strings.Cut(strings.TrimPrefix(pkg, "internal/"), "/")
	return slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, top) })
}

// TestImportsRunDown checks what each package depends on, directly or through any other.
func TestImportsRunDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "ulplab/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], "ulplab/")
		for _, path := range paths[1:] {
			dep, ours := strings.CutPrefix(path, "ulplab/")
			if !ours {
				continue
			}
			checked++
			if layer := layerOf(dep); pkg == "kernel" || layer >= 0 && (layer < layerOf(pkg) || slices.Contains(leaves, pkg)) {
				t.Errorf("%s must not depend on %s", pkg, dep)
			}
		}
	}
	if checked == 0 {
		t.Error("go list named no dependency")
	}
}
