package gemm

import (
	"unsafe"

	"ulplab/internal/ints"
	"ulplab/numeric/gemm/internal/tile"
)

// panelBytes is how much of B is packed at a time. It stays in the level 2
// cache while every row of the block passes over it.
const panelBytes = 512 << 10

// accumulate adds the products in a span to a block's sums, in order. It gives
// up when stopped says so.
func (s *scratch[T]) accumulate(arithmetic tile.Arithmetic[T], sums []T, blk block, a, b dense[T], ks span, stopped func() bool) {
	loop, vectorised := arithmetic.Loop()
	depth := min(1024, panelBytes/(blk.stride*int(unsafe.Sizeof(T(0)))))
	if !vectorised {
		depth /= 16
	}
	for lo := ks.lo; lo < ks.hi && (lo == ks.lo || !stopped()); lo += depth {
		part := span{lo, min(ks.hi, lo+depth)}
		if vectorised {
			s.byTiles(loop, sums, blk, a, b, part)
			continue
		}
		for i := range blk.m {
			row := sums[i*blk.stride:][:blk.n]
			for k, factor := range a.row(blk.i+i, part.lo, part.len()) {
				arithmetic.Row(row, factor, b.row(lo+k, blk.j, blk.n))
			}
		}
	}
}

// byTiles packs the block's part of B into panels as wide as a tile, and runs
// the vector loop on each tile. A is read where it lies.
func (s *scratch[T]) byTiles(loop tile.Loop[T], sums []T, blk block, a, b dense[T], ks span) {
	const ahead = 4 // rows of B lie too far apart for the processor to foresee them
	depth := ks.len()
	panels := grown(&s.panels, depth*ints.RoundUp(blk.n, loop.Cols))
	for k := range depth {
		tile.Prefetch(b.row(ks.lo+min(k+ahead, depth-1), blk.j, blk.n))
		row := b.row(ks.lo+k, blk.j, blk.n)
		for j := 0; j < blk.n; j += loop.Cols {
			copy(panels[j*depth+k*loop.Cols:][:loop.Cols], row[j:])
		}
	}
	for i := 0; i < blk.m; i += tile.Rows {
		for r := range s.rows { // rows past the edge repeat the last
			s.rows[r] = &a.row(blk.i+min(i+r, blk.m-1), ks.lo, depth)[0]
		}
		for j := 0; j < blk.n; j += loop.Cols {
			c := sums[i*blk.stride+j:][:(tile.Rows-1)*blk.stride+loop.Cols]
			loop.Run(depth, &s.rows, &panels[j*depth], &c[0], blk.stride)
		}
	}
	s.rows = [tile.Rows]*T{} // the pool must not keep A alive
}
