package matrix

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
)

// WriteTo writes the logical bits: each element's bytes, little-endian, in
// row-major order, with no header or padding.
func (m *Matrix) WriteTo(w io.Writer) (int64, error) {
	// A view is packed a band of rows at a time, so as not to double its memory.
	band := max(1, 1<<20/max(m.cols, 1))
	var total int64
	for i := 0; i < m.rows; i += band {
		rows, err := m.Slice(Span(i, min(i+band, m.rows)), Span(0, m.cols))
		if err != nil {
			return total, err
		}
		n, err := w.Write(rows.Packed().Bytes())
		if total += int64(n); err != nil {
			return total, err
		}
	}
	return total, nil
}

// SHA256 returns the digest of the logical bits, in lower-case hexadecimal.
func (m *Matrix) SHA256() string {
	h := sha256.New()
	_, _ = m.WriteTo(h) // a hash never fails
	return hex.EncodeToString(h.Sum(nil))
}

// MarshalJSON describes m without its elements: shape, format, digest and origin.
func (m *Matrix) MarshalJSON() ([]byte, error) {
	origin, _ := m.Origin()
	return json.Marshal(struct {
		Rows   int    `json:"rows"`
		Cols   int    `json:"cols"`
		Format string `json:"format"`
		SHA256 string `json:"sha256"`
		Origin Origin `json:"origin,omitzero"`
	}{m.rows, m.cols, m.format.String(), m.SHA256(), origin})
}
