//go:build (amd64 || arm64) && !purego

package bulk

import (
	"unsafe"

	"ulplab/internal/simd"
)

const (
	cacheLine = 64
	lanes     = 8
)

// readVectors does as much of Read as fills whole vectors, and says how many rows and columns that is.
func (s *Source[T]) readVectors(dst []T, stride int, r Rect) (rows, cols int) {
	side := cacheLine / sizeOf[T]()
	byColumns := s.ByColumns()
	switch {
	case s.path == simd.Portable:
	case byColumns:
		rows, cols = r.Rows&^(side-1), r.Cols&^(side-1)
	case s.along == 1 && s.decoder != nil:
		rows, cols = r.Rows, r.Cols&^(lanes-1)
	case s.along == 1:
		rows, cols = r.Rows, r.Cols&^(side-1)
	}
	if rows == 0 || cols == 0 {
		return 0, 0
	}
	r.Rows, r.Cols = rows, cols
	s.checkBounds(r)
	dst = dst[:(rows-1)*stride+cols]
	at, size := s.index(r.I, r.J), sizeOf[T]()
	switch {
	case byColumns && s.decoder != nil:
		s.widenColumns(dst, stride, r)
	case byColumns:
		for j := 0; j < cols; j += side {
			transpose(&dst[j], &s.values[at+j*s.along], stride, s.along, rows/side)
		}
	case s.decoder != nil:
		s.widen(&dst[0], stride, at, s.down, rows, cols)
	default:
		copyRows(bytesAt(&dst[0]), bytesAt(&s.values[at]), stride*size, s.down*size, rows, cols*size)
	}
	return rows, cols
}

// checkBounds panics where the portable twin would, since assembly checks nothing.
func (s *Source[T]) checkBounds(r Rect) {
	bottom, right := r.I+r.Rows-1, r.J+r.Cols-1
	for _, corner := range [...]int{s.index(r.I, r.J), s.index(r.I, right), s.index(bottom, r.J), s.index(bottom, right)} {
		if s.decoder != nil {
			_ = s.codes[corner*s.decoder.size]
		} else {
			_ = s.values[corner]
		}
	}
}

func bytesAt[T any](x *T) *byte { return (*byte)(unsafe.Pointer(x)) }

func transpose[T Float](dst, src *T, dstStride, srcStride, squares int) {
	if sizeOf[T]() == 4 {
		transpose32(bytesAt(dst), bytesAt(src), 4*dstStride, 4*srcStride, squares)
	} else {
		transpose64(bytesAt(dst), bytesAt(src), 8*dstStride, 8*srcStride, squares)
	}
}

// widen decodes lines of n codes, which start step apart from an index on. T is float32.
func (s *Source[T]) widen(dst *T, stride, at, step, lines, n int) {
	d := s.decoder
	to, from := (*float32)(unsafe.Pointer(dst)), &s.codes[at*d.size]
	switch d.size {
	case 1:
		widen8(to, from, 4*stride, step, lines, n, &d.rules.magnitude)
	case 2:
		d.widenHalves(to, from, 4*stride, 2*step, lines, n)
	default:
		widen32(to, from, 4*stride, 4*step, lines, n, &d.rules.magnitude)
	}
}

// widenColumns decodes pieces of columns as they lie, and transposes those.
func (s *Source[T]) widenColumns(dst []T, stride int, r Rect) {
	const side, length = cacheLine / 4, 128
	var piece [side * length]T
	for j := 0; j < r.Cols; j += side {
		for i := 0; i < r.Rows; i += length {
			n := min(length, r.Rows-i)
			s.widen(&piece[0], length, s.index(r.I+i, r.J+j), s.along, side, n)
			transpose(&dst[i*stride+j], &piece[0], stride, length, n/side)
		}
	}
}

// encodeVectors does as much of Encode as fills whole vectors, and says how much.
func (e *Encoder) encodeVectors(path simd.Path, dst []byte, xs []float32) int {
	n := len(xs) &^ (2*lanes - 1)
	if n == 0 || path == simd.Portable {
		return 0
	}
	dst = dst[:n*e.size]
	if e.size == 1 {
		narrow8(&dst[0], &xs[0], n, &e.cut)
	} else {
		narrow16(&dst[0], &xs[0], n, &e.cut)
	}
	return n
}

func anyNaNInVectors[T Float](path simd.Path, xs []T) (done int, found bool) {
	size := sizeOf[T]()
	bytes := len(xs) * size &^ (cacheLine - 1)
	switch {
	case bytes == 0 || path == simd.Portable:
		return 0, false
	case size == 4:
		return bytes / 4, anyNaN32(bytesAt(&xs[0]), bytes)
	}
	return bytes / 8, anyNaN64(bytesAt(&xs[0]), bytes)
}
