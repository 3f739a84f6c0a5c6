// Package notebooks holds the tours and lessons, so that the program carries them.
package notebooks

import "embed"

// Files has the notebooks at its root.
//
//go:embed *.ipynb
var Files embed.FS
