package matio

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// An NPZ is an open zip archive of npy files.
type NPZ struct {
	names   []string
	members []*zip.File
	size    int64
}

// OpenNPZ reads the directory of an npz file.
func OpenNPZ(r io.ReaderAt, size int64) (*NPZ, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("it is a truncated or damaged archive (%w); copy or save it again", err)
	}
	z := &NPZ{size: size}
	for _, member := range archive.File {
		switch name, isArray := strings.CutSuffix(member.Name, ".npy"); {
		case strings.HasSuffix(name, ".pkl"):
			return nil, errPickle
		case strings.HasPrefix(name, "xl/"):
			return nil, errors.New("it is a spreadsheet; save the sheet as CSV")
		case isArray:
			z.names, z.members = append(z.names, name), append(z.members, member)
		}
	}
	return z, nil
}

// Read unpacks the named array. The name may be empty if there is only one.
func (z *NPZ) Read(ctx context.Context, name string, format numeric.Format) (*matrix.Matrix, error) {
	i, err := pick(name, z.names)
	if err != nil {
		return nil, err
	}
	r, err := z.members[i].Open()
	if err != nil {
		return nil, fmt.Errorf("its array %s is damaged (%w); copy or save it again", z.names[i], err)
	}
	defer r.Close()
	const deflateBest = 1032 // the most that deflate can shrink anything by
	m, err := ReadNPY(ctx, r, int64(min(z.members[i].UncompressedSize64, uint64(z.size)*deflateBest)), format)
	if err != nil {
		return nil, err
	}
	// The checksum is compared when the reader meets the end.
	if _, err := io.CopyN(io.Discard, r, 1); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("its array %s does not match its checksum or its size; copy or save it again", z.names[i])
	}
	return m, nil
}

func readNPZ(ctx context.Context, r *io.SectionReader, o Options) (*matrix.Matrix, error) {
	z, err := OpenNPZ(r, r.Size())
	if err != nil {
		return nil, err
	}
	return z.Read(ctx, o.Name, o.Format)
}

// WriteNPZ writes the arrays in the order given, compressed. The same arrays give the same bytes.
func WriteNPZ(w io.Writer, arrays []Array) error {
	archive := zip.NewWriter(w)
	for _, a := range arrays {
		header := &zip.FileHeader{Name: a.Name + ".npy", Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(0o644)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if err := WriteNPY(member, a); err != nil {
			return err
		}
	}
	return archive.Close()
}
