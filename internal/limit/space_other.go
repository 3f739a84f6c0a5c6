//go:build !linux

package limit

import "math"

func addressSpace() uint64 { return math.MaxUint64 }
