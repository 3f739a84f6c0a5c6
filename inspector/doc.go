// Package inspector turns results into views, with a file for each subject.
// Each exported function takes a plain result and gives a [view.Doc]; package
// render then encodes that.
//
// All views keep the same habits. The headline is the answer in one sentence,
// in the tone of its verdict. The picture comes next, then the details, with
// what few will want in folded sections. Titles start with a capital; the
// names of columns, fields and axes do not. The phrases that views share are
// in words.go, and their figures and cells in cells.go.
package inspector
