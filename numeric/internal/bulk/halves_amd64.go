//go:build !purego

package bulk

import "ulplab/numeric"

// widenHalves decodes 16-bit codes. The two commonest formats have loops of their own, which take a third of the time.
func (d *Decoder) widenHalves(dst *float32, src *byte, dstStride, srcStride, rows, n int) {
	switch d.format {
	case numeric.F16:
		widenF16(dst, src, dstStride, srcStride, rows, n)
	case numeric.BF16:
		widenBF16(dst, src, dstStride, srcStride, rows, n)
	default:
		widen16(dst, src, dstStride, srcStride, rows, n, &d.rules.magnitude)
	}
}
