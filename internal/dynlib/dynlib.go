// Package dynlib calls functions in shared libraries without cgo.
package dynlib

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/ebitengine/purego"
)

// A Library is an open shared library. It stays open until the process ends.
type Library struct {
	name   string
	handle uintptr
}

// Open opens the first of the named libraries that loads.
func Open(names ...string) (Library, error) {
	var failures []error
	for _, name := range names {
		handle, err := open(name)
		if err == nil {
			return Library{name, handle}, nil
		}
		failures = append(failures, err)
	}
	return Library{}, errors.Join(failures...)
}

// Bind fills every field of the struct that table points to with the function that the field's
// tag names:
//
//	var api struct {
//		Init func(flags uint32) int32 `c:"cuInit"`
//	}
//
// A second name, after a comma, is used where an older library lacks the first.
// Since the table is data, package abitest can check it against the library's header.
func (l Library) Bind(table any) error {
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		symbol, older, _ := strings.Cut(field.Tag.Get("c"), ",")
		address, err := lookup(l.handle, symbol)
		if err != nil && older != "" {
			address, err = lookup(l.handle, older)
		}
		if err != nil {
			return fmt.Errorf("%s has no function %s", l.name, symbol)
		}
		purego.RegisterFunc(value.Addr().Interface(), address)
	}
	return nil
}
