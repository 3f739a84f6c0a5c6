//go:build !purego

package bulk

// widenHalves decodes 16-bit codes.
func (d *Decoder) widenHalves(dst *float32, src *byte, dstStride, srcStride, rows, n int) {
	widen16(dst, src, dstStride, srcStride, rows, n, &d.rules.magnitude)
}
