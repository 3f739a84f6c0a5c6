package cli

import (
	"strings"
	"testing"

	"ulplab/kernel"
)

func TestProgressIsErasedFromAScreenAndThinnedInALog(t *testing.T) {
	for redraws, want := range map[bool]string{true: "10%\r   \r20%\r   \rdone\n", false: "10%\ndone\n"} {
		var both strings.Builder
		out := &terminal{stdout: &both, stderr: &both, redraws: redraws}
		out.Display(kernel.Display{ID: "bar", Data: kernel.Data{"text/plain": "10%\n"}})
		out.Update(kernel.Display{ID: "bar", Data: kernel.Data{"text/plain": "20%\n"}})
		out.Result(kernel.Display{Data: kernel.Data{"text/plain": "done"}})
		out.Update(kernel.Display{ID: "bar"})
		if both.String() != want {
			t.Errorf("with redraws %t, got %q", redraws, both.String())
		}
	}
}
