package magics

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ulplab/magics/lang"
	"ulplab/numeric"
	"ulplab/numeric/matio"
	"ulplab/numeric/matrix"
)

// An operand is an argument of a magic that is an expression or a file. It is
// the type of a field in a command; the zero operand was not given.
type operand struct {
	text   string
	quoted bool
}

// String returns the operand as it was typed, which names it in a view.
func (o operand) String() string { return o.text }

func (o operand) given() bool { return o != operand{} }

// value evaluates the operand. A file gives its matrix, and other quoted text gives itself.
func (o operand) value(c *call) (lang.Value, error) {
	if _, isVariable := c.interp.Get(o.text); isVariable && !o.quoted {
		return c.interp.Eval(c.ctx, o.text)
	}
	path, options := parseFileSpec(o.text)
	if isFile(path) && c.interp.Builtin(o.text) == nil {
		return c.load(c.ctx, path, options)
	}
	v, err := lang.Value(o.text), error(nil)
	if !o.quoted {
		v, err = c.interp.Eval(c.ctx, o.text)
	}
	if (o.quoted || err != nil) && hasDataExtension(path) {
		return c.load(c.ctx, path, options) // for its account of what is missing
	}
	return v, err
}

// matrix evaluates the operand as a matrix. A string names a file, and a list becomes one.
func (o operand) matrix(c *call) (*matrix.Matrix, error) {
	v, err := o.value(c)
	if err != nil {
		return nil, err
	}
	if spec, ok := v.(string); ok {
		path, options := parseFileSpec(spec)
		return c.load(c.ctx, path, options)
	}
	m, err := asMatrix(v)
	if err != nil {
		return nil, fmt.Errorf("%s is no matrix: %w", o, err)
	}
	return m, nil
}

// path gives the operand as the name of a file or a folder, which a variable may hold.
func (o operand) path(c *call) string {
	if v, ok := c.interp.Get(o.text); ok && !o.quoted {
		if path, ok := v.(string); ok {
			return c.toRead(path)
		}
	}
	return c.toRead(o.text)
}

// parseFileSpec reads PATH, followed by any of :FORMAT, :ROWSxCOLS and :NAME.
func parseFileSpec(spec string) (path string, o matio.Options) {
	for path = spec; !isFile(path) && !hasDataExtension(path); {
		colon := strings.LastIndexByte(path, ':')
		if colon < 0 {
			return spec, matio.Options{}
		}
		part := path[colon+1:]
		if f, err := numeric.Lookup(part); err == nil {
			o.Format = f
		} else if shape := parseShape(part); len(shape) > 1 {
			o.Shape = shape
		} else {
			o.Name = strings.TrimSuffix(part+":"+o.Name, ":")
		}
		path = path[:colon]
	}
	return path, o
}

func parseShape(text string) (shape []int) {
	for size := range strings.SplitSeq(text, "x") {
		n, err := strconv.Atoi(size)
		if err != nil {
			return nil
		}
		shape = append(shape, n)
	}
	return shape
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func hasDataExtension(path string) bool {
	return slices.Contains(matio.Extensions(), strings.ToLower(filepath.Ext(path)))
}
