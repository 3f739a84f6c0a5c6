package magics

import (
	"context"
	"strings"

	"ulplab/inspector"
	"ulplab/inspector/view"
	"ulplab/kernel"
	"ulplab/magics/lang"
	"ulplab/numeric"
	"ulplab/numeric/decimal"
	"ulplab/numeric/matrix"
	"ulplab/numeric/tensor"
)

// A viewer is a value that has a view of its own when it ends a cell.
type viewer interface {
	view(ctx context.Context) (view.Doc, error)
}

// showValue shows the value that ends a cell.
func (s *Shell) showValue(ctx context.Context, v lang.Value) error {
	var doc view.Doc
	var err error
	switch v := v.(type) {
	case nil:
		return nil
	case viewer:
		doc, err = v.view(ctx)
	case *matrix.Matrix:
		doc, err = inspector.Matrix(ctx, "", v)
	case *tensor.Tensor:
		doc, err = inspector.Tensor(ctx, v)
	case numeric.Number:
		doc = inspector.Number(v)
	case numeric.Format:
		doc = inspector.Format(v)
	case decimal.Format:
		doc = inspector.DecimalLine(decimal.NewLine(v), nil, nil)
	default:
		text := lang.Repr(v)
		if strings.Contains(text, "...") {
			s.noteWhole(ctx, v, text)
		}
		s.screen.remember(text + "\n")
		s.screen.out.Result(kernel.Display{Data: kernel.Data{"text/plain": text}})
		return nil
	}
	if err == nil {
		r := result{value: v, view: doc}
		if kept, ok := v.(*keptResult); ok {
			r = kept.result()
		}
		r.view = s.withOwnNames(r.view, "")
		s.screen.send(s.screen.out.Result, r)
	}
	return err
}

// noteWhole digests all of a value whose text may have left some out.
func (s *Shell) noteWhole(ctx context.Context, v lang.Value, shown string) {
	// The language's own repr is never cut short, and tells of each matrix that it abridges.
	whole, err := s.interp.Call(ctx, s.interp.Builtin("repr"), []lang.Value{v})
	if err != nil {
		s.unseen.unchecked = append(s.unseen.unchecked, abridgedField)
	} else if whole != shown {
		s.unseen.addText(abridgedField, whole.(string))
	}
}

// A keptResult is the value of `r = %magic`: the fields of a result, and its view.
type keptResult struct {
	lang.Attributed
	value  any
	result func() result // with its view, which may not be built until now
}

// keep gives a result as a value of the language. One that is no struct, or
// has abilities of its own, stands for itself.
func keep(r result) lang.Value {
	v := lang.ValueOf(r.value)
	_, isForeign := r.value.(lang.Foreign)
	if fields, ok := v.(lang.Attributed); ok && !isForeign && !isEmpty(r.view) {
		return &keptResult{fields, r.value, func() result { return r }}
	}
	return v
}

func (k *keptResult) TypeName() string                       { return "result" }
func (k *keptResult) String() string                         { return k.result().view.Headline.String() }
func (k *keptResult) view(context.Context) (view.Doc, error) { return k.result().view, nil }

// unwrap returns the Go value behind a value of the language, a kept result's too.
func unwrap(v lang.Value) any {
	if k, ok := v.(*keptResult); ok {
		return k.value
	}
	return lang.Unwrap(v)
}
