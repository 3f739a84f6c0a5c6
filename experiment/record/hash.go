package record

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"ulplab/internal/ctxio"
)

// HashFile returns the SHA-256 of a regular file, or "" if it cannot be read.
func HashFile(ctx context.Context, path string) string {
	sum, _ := hashIn(ctx, os.DirFS(filepath.Dir(path)), filepath.Base(path))
	return sum
}

func hashIn(ctx context.Context, dir fs.FS, name string) (string, error) {
	f, err := openRegular(dir, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(ctxio.Writer(ctx, hash), f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// openRegular refuses a pipe or a device, which could be read for ever.
func openRegular(dir fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(dir, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return dir.Open(name)
}
