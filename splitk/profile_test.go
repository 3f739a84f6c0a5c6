package splitk

import (
	"encoding/json"
	"testing"
)

func TestADeviceIsReadInEitherSpelling(t *testing.T) {
	want := Device{GPU: "RTX", Capability: [2]int{8, 9}, SMs: 24, Library: "12.8.3", Driver: "12080"}
	for _, text := range []string{
		`{"gpu": "RTX", "capability": [8, 9], "sm_count": 24, "cublaslt": "12.8.3", "driver": "12080"}`,
		`{"gpu": "RTX", "capability": "8.9", "sm_count": 24, "cublaslt": 120803, "driver": 12080}`,
	} {
		var got Device
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s gives %+v (%v)", text, got, err)
		}
	}
}
