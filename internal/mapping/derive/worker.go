package derive

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/mapping/template"
	"github.com/hfilekit/hfilekit/internal/source/jsonlines"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// maxLaidOutFields bounds the layouts that a Worker keeps, by the fields in them.
const maxLaidOutFields = 1 << 13

// Worker runs a Stage on one goroutine.
type Worker struct {
	// Seen grows by the Inputs that records have shown, until the caller clears it.
	Seen []string
	// Spelling is the first SpellingWarning of a field that a key's template reads.
	Spelling string
	// Cut is the first warning of a step that has cut a character in two.
	Cut string
	// CellErr makes the last record bad, unless it deletes its row. The field that it is about is null.
	CellErr error

	stage     *Stage
	converter value.Converter
	evaluator template.Evaluator
	nested    jsonlines.Nested
	shapes    map[*record.Shape]*inputShape
	laidOut   int
	reported  map[string]bool
	added     int // how many fields the last record gained

	// The record at hand.
	input     *inputShape
	layout    *layout
	row       record.Row
	signature []byte // the expanded members (see cutSuffix), and then for each route whether it has found a value
	operands  []value.Value
	results   []byte
	scratch   []byte
}

// NewWorker returns a Worker for one goroutine.
func (s *Stage) NewWorker() *Worker {
	w := &Worker{stage: s, converter: s.Values.Converter, shapes: map[*record.Shape]*inputShape{}, reported: map[string]bool{}}
	w.evaluator.Converter = &w.converter
	return w
}

// Apply returns the row with the stage's fields, which is valid until the next call, or ErrSkipped.
// The two rows share their first values.
func (w *Worker) Apply(row *record.Row) (*record.Row, error) {
	w.CellErr = nil
	if w.input == nil || w.input.shape != row.Shape {
		w.useShape(row.Shape)
	}
	if w.LeavesAsIs() {
		return row, nil
	}
	w.row.Line, w.row.Text = row.Line, row.Text
	row.Values = slices.Grow(row.Values, w.added)
	w.row.Values = row.Values
	w.results = w.results[:0]
	if w.input.varies() {
		if err := w.reach(); err != nil {
			return nil, err
		}
	}
	l, s := w.layout, w.stage
	if l.err != nil {
		return nil, l.err
	}
	w.row.Shape = l.shape
	for len(w.row.Values) < l.shape.FirstComputed() {
		w.row.Values = append(w.row.Values, value.Value{})
	}
	if len(s.skipIf) > 0 && w.skips(true) {
		return nil, ErrSkipped
	}
	for i := range s.computed {
		result, err := w.compute(i)
		if err != nil {
			if !s.computed[i].forCells {
				return nil, err
			}
			w.CellErr = cmp.Or(w.CellErr, err)
		}
		w.row.Values = append(w.row.Values, result)
		if i+1 == s.neededToSkip && w.skips(false) {
			return nil, ErrSkipped
		}
	}
	w.added = len(w.row.Values) - len(row.Values)
	return &w.row, nil
}

func (in *inputShape) varies() bool { return len(in.routes) > 0 || in.expand != nil }

// LeavesAsIs reports whether the stage does nothing to any row of the last one's shape.
func (w *Worker) LeavesAsIs() bool {
	return len(w.stage.computed)+len(w.stage.skipIf) == 0 && !w.input.varies()
}

// TypeRead returns the type in which the last record's templates have read a field.
func (w *Worker) TypeRead(name string) value.Type {
	o := w.stage.operand(w.layout.shape, name)
	return o.storedType()
}

func (w *Worker) useShape(shape *record.Shape) {
	w.converter.CommaLikely = shape.CommaLikely
	w.input, w.layout = w.shapes[shape], nil
	if w.input == nil {
		w.makeRoom(len(shape.Names))
		w.input = w.stage.newInputShape(shape)
		w.shapes[shape] = w.input
	}
	if !w.input.varies() {
		w.signature = w.signature[:0]
		w.useLayout()
	}
}

func (w *Worker) makeRoom(fields int) {
	w.laidOut += fields + 1
	if w.laidOut > maxLaidOutFields {
		clear(w.shapes)
		w.laidOut = fields
		if w.input != nil {
			clear(w.input.layouts)
		}
	}
}

// useLayout finds the layout of w.signature.
func (w *Worker) useLayout() {
	if w.layout != nil && w.layout.signature == string(w.signature) {
		return
	}
	w.layout = w.input.layouts[string(w.signature)]
	if w.layout != nil {
		return
	}
	members, found := w.namesInSignature()
	w.layout = w.stage.newLayout(w.input, members, found)
	w.layout.signature = string(w.signature)
	w.makeRoom(len(w.layout.shape.Names))
	w.input.layouts[w.layout.signature] = w.layout
	for _, name := range w.layout.seen {
		if !w.reported[name] {
			w.reported[name] = true
			w.Seen = append(w.Seen, name)
		}
	}
}

func (w *Worker) namesInSignature() (members, found []string) {
	routes := w.input.routes
	names, marks := w.signature[:len(w.signature)-len(routes)], w.signature[len(w.signature)-len(routes):]
	for len(names) > 0 {
		var suffix []byte
		suffix, names = cutSuffix(names)
		members = append(members, w.stage.Expand+string(suffix))
	}
	for i, r := range routes {
		if marks[i] != 0 {
			found = append(found, r.path)
		}
	}
	return members, found
}

// reach adds the values that paths reach, and finds the layout that has their names.
func (w *Worker) reach() error {
	w.nested.Reset()
	w.signature = w.signature[:0]
	if r := w.input.expand; r != nil {
		if err := w.expand(r); err != nil {
			return &record.FieldError{Field: r.path, Err: err}
		}
	}
	members := w.signature
	for i := range w.input.routes {
		r := &w.input.routes[i]
		v, found, err := w.find(r)
		if err != nil {
			return &record.FieldError{Field: r.path, Err: err}
		}
		var mark byte
		if found && !w.isAmong(members, r.path) {
			w.row.Values = append(w.row.Values, v)
			mark = 1
		}
		w.signature = append(w.signature, mark)
	}
	w.useLayout()
	return nil
}

func (w *Worker) find(r *route) (v value.Value, found bool, err error) {
	for _, p := range r.parents {
		if object := w.row.Values[p.index]; jsonlines.IsObject(object) && !found && err == nil {
			v, found, err = w.nested.Find(object.Bytes, p.rest)
		}
	}
	return v, found, err
}

// expand adds the members of the object that the route reaches, or else the value that is there.
func (w *Worker) expand(r *route) error {
	add := func(dot string, m jsonlines.Member) {
		w.row.Values = append(w.row.Values, m.Value)
		w.signature = binary.AppendUvarint(w.signature, uint64(len(dot)+len(m.Name)))
		w.signature = append(append(w.signature, dot...), m.Name...)
	}
	v, found, err := w.find(r)
	switch {
	case err != nil || !found:
		return err
	case !jsonlines.IsObject(v):
		add("", jsonlines.Member{Value: v})
		return nil
	default:
		return w.nested.Each(v.Bytes, func(m jsonlines.Member) error {
			add(".", m)
			return nil
		})
	}
}

// isAmong reports whether a path names one of the expanded members in a signature.
func (w *Worker) isAmong(members []byte, path string) bool {
	wanted, below := strings.CutPrefix(path, w.stage.Expand)
	for below && len(members) > 0 {
		var suffix []byte
		suffix, members = cutSuffix(members)
		if string(suffix) == wanted {
			return true
		}
	}
	return false
}

// cutSuffix takes the first member off a signature, and returns what follows Expand in its name.
func cutSuffix(members []byte) (suffix, rest []byte) {
	length, size := binary.Uvarint(members)
	return members[size:][:length], members[size:][length:]
}

// skips tries the conditions on the input's fields, or else those on computed ones.
func (w *Worker) skips(onInputs bool) bool {
	for i := range w.layout.skipIf {
		o, c := &w.layout.skipIf[i], &w.stage.skipIf[i]
		if o.isInput != onInputs {
			continue
		}
		v := w.valueOf(o)
		if c.Matches(v, o.as, &w.converter, &w.scratch) || w.isNullMarker(o, v) && len(c.text) == 0 {
			return true
		}
	}
	return false
}

func (w *Worker) valueOf(o *operand) value.Value {
	if o.index < 0 {
		return value.Value{}
	}
	return w.row.Values[o.index]
}

func (w *Worker) isNullMarker(o *operand, v value.Value) bool {
	for _, marker := range w.stage.Values.Nulls {
		if o.isInput && v.Type == value.String && string(v.Bytes) == marker {
			return true
		}
	}
	return false
}

// compute returns the value of a computed field.
func (w *Worker) compute(i int) (result value.Value, _ error) {
	c, reads := &w.stage.computed[i], w.layout.reads[i]
	w.operands = w.operands[:0]
	w.scratch = w.scratch[:0]
	for j := range reads {
		v, err := w.read(&reads[j])
		if err != nil {
			return result, &record.FieldError{Field: reads[j].name, Err: err}
		}
		if EndsInPointZero(v.Bytes) && c.inKey && reads[j].as == value.Null && w.Spelling == "" {
			w.Spelling = SpellingWarning(reads[j].name, v.Bytes)
		}
		w.operands = append(w.operands, v)
	}
	start := len(w.results)
	results, err := w.evaluator.Append(w.results, c.template, w.operands, c.inKey)
	w.results = results
	if err != nil {
		return result, nameTemplate(err, c.name)
	}
	if w.evaluator.CutCharacter && w.Cut == "" {
		w.Cut = fmt.Sprintf("--set %s: first and last count bytes, and have cut a character in two, which Java's substring "+
			"does not, and which scan cannot read as text; if that is meant, declare the field that they cut as binary", c.name)
	}
	if len(results) > start {
		result = value.Value{Bytes: slices.Clip(results[start:]), Type: w.layout.shape.Computed[i]}
	}
	return result, nil
}

func nameTemplate(err error, name string) error {
	if inField, ok := errors.AsType[*record.FieldError](err); ok {
		return &record.FieldError{Field: inField.Field, Err: fmt.Errorf("--set %s: %w", name, inField.Err)}
	}
	return err
}

// read returns an operand as its type. As in a key of several fields, only a string that the record has may be
// empty without being Null.
func (w *Worker) read(o *operand) (v value.Value, err error) {
	v = w.valueOf(o)
	if w.isNullMarker(o, v) {
		v = value.Value{}
	}
	if o.as != value.Null && v.Type != value.Null && v.Type != o.as {
		start := len(w.scratch)
		if o.adopted {
			w.scratch, err = AppendAdopted(w.scratch, &w.converter, v, o.as)
		} else {
			w.scratch, err = w.converter.Append(w.scratch, v, o.as)
		}
		v = value.Value{Bytes: w.scratch[start:], Type: o.as.Stored()}
	}
	switch {
	case len(v.Bytes) > 0:
		return v, err
	case o.index >= 0 && o.storedType() == value.String:
		return value.Value{Type: value.String}, err
	default:
		return value.Value{}, err
	}
}
