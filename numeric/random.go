package numeric

// Random returns word i of the stream that seed starts: Steele, Lea and Flood's
// SplitMix64. Any word can be had without those before it, so work that is
// shared among cores draws the same bits however it is shared.
func Random(seed, i uint64) uint64 {
	z := seed + (i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
