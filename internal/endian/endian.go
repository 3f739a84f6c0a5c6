// Package endian reads and writes little-endian integers whose size, of 1, 2, 4 or 8 bytes,
// is known only at run time. Both functions are small enough to be inlined.
package endian

import "encoding/binary"

// Load returns the unsigned integer in the first size bytes of b.
func Load(b []byte, size int) uint64 {
	switch size {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(b))
	case 4:
		return uint64(binary.LittleEndian.Uint32(b))
	}
	return binary.LittleEndian.Uint64(b)
}

// Store writes the low size bytes of x to the start of b.
func Store(b []byte, size int, x uint64) {
	switch size {
	case 1:
		b[0] = byte(x)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(x))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(x))
	default:
		binary.LittleEndian.PutUint64(b, x)
	}
}
