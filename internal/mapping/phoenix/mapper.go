package phoenix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/mapping"
	"github.com/hfilekit/hfilekit/internal/mapping/packedrow"
	"github.com/hfilekit/hfilekit/internal/source/record"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// maxRemembered bounds the shapes and the names that a mapper keeps. Sparse JSON has a new shape for nearly every record.
const maxRemembered = 1 << 10

// mapper is a Mapping's mapping.Mapper.
type mapper struct {
	*Mapping
	state      *mapping.State
	wanted     []string
	nulls      []string
	required   []int // the columns outside the key that are NOT NULL
	timeKey    int   // the ROW_TIMESTAMP column, or -1
	ttlSeconds int64
	encoder    Encoder
	writer     *RowWriter
	bindings   map[*record.Shape]*binding
	columns    map[string][]int // by a field's name
	seen       map[string]bool  // of the wanted fields
	warned     map[string]bool

	// The record at hand.
	bound                  *binding
	values                 [][]byte
	key, encoded, declared []byte
}

// NewMapper implements mapping.Mapping.
func (m *Mapping) NewMapper(state *mapping.State) mapping.Mapper {
	shared := m.Plan.Stage().Values
	own := &mapper{
		Mapping: m, state: state, wanted: m.Plan.Describe().Wanted, nulls: shared.Nulls, timeKey: m.table.RowTimestamp(),
		encoder: Encoder{Converter: shared.Converter}, writer: m.table.NewRowWriter(state.Columns),
		bindings: map[*record.Shape]*binding{}, columns: map[string][]int{}, seen: map[string]bool{},
		values: make([][]byte, len(m.table.Columns)), warned: map[string]bool{}, ttlSeconds: state.TableFamilies[m.table.EmptyFamily],
	}
	for i, c := range m.table.Columns {
		if c.NotNull && c.Family != "" {
			own.required = append(own.required, i)
		}
	}
	return own
}

// Map implements mapping.Mapper.
func (m *mapper) Map(row *record.Row, stamp int64, batch *packedrow.Batch) error {
	timestamp, err := m.makeKey(row, stamp)
	if err != nil {
		return err
	}
	b := m.bound
	if m.deletes(row) {
		m.writer.AddDelete(batch, m.key, timestamp)
		return nil
	}
	if err := m.encode(row, b.fields[b.keys:]); err != nil {
		return err
	}
	for _, column := range m.required {
		if c := &m.table.Columns[column]; len(m.values[column]) == 0 && (m.values[column] != nil || c.Expression == "") {
			return c.errNull()
		}
	}
	m.checkExpiry(row, timestamp)
	m.writer.Add(batch, m.key, timestamp, m.values)
	return nil
}

// Key implements mapping.KeyMapper. A ROW_TIMESTAMP that the record lacks counts as 0, so the key is
// then only good for bringing the records of one row together.
func (m *mapper) Key(row *record.Row) ([]byte, error) {
	_, err := m.makeKey(row, 0)
	return m.key, err
}

// makeKey starts a record and sets its key. It returns the timestamp of its cells.
func (m *mapper) makeKey(row *record.Row, stamp int64) (timestamp int64, err error) {
	if err := m.start(row); err != nil {
		return 0, err
	}
	if err := m.encode(row, m.bound.fields[:m.bound.keys]); err != nil {
		return 0, err
	}
	if timestamp, err = m.timestampOf(stamp); err != nil {
		return 0, err
	}
	m.key, err = m.table.AppendKey(m.key[:0], m.values)
	return timestamp, err
}

// start makes row the record at hand.
func (m *mapper) start(row *record.Row) error {
	if m.bound == nil || m.bound.shape != row.Shape {
		if err := m.rebind(row.Shape); err != nil {
			return err
		}
	}
	clear(m.values)
	m.encoded = m.encoded[:0]
	for _, null := range m.nulls {
		for i, v := range row.Values[:row.Shape.FirstComputed()] {
			if v.Type == value.String && string(v.Bytes) == null {
				row.Values[i] = value.Value{}
			}
		}
	}
	return nil
}

func (m *mapper) rebind(shape *record.Shape) error {
	m.encoder.Converter.CommaLikely = shape.CommaLikely
	m.bound = m.bindings[shape]
	if m.bound != nil {
		return nil
	}
	if err := m.state.Budget.CheckWidth(len(shape.Names)); err != nil {
		return record.Fatal{Err: err}
	}
	b, err := m.bind(shape, m.state.Strict)
	if err != nil {
		return record.Fatal{Err: errs.Usage(err)}
	}
	if len(m.bindings) == maxRemembered {
		clear(m.bindings)
	}
	m.bound, m.bindings[shape] = b, b
	for name, i := range b.named {
		if !m.seen[name] && !shape.Reached[i] { // The stage tells whether a record has a member.
			m.seen[name] = true
			m.state.Findings.Seen = append(m.state.Findings.Seen, name)
		}
	}
	return nil
}

func (m *mapper) columnsOf(field string) []int {
	columns, known := m.columns[field]
	if !known {
		columns = m.table.columnsNamed(field)
		if len(m.columns) < maxRemembered+len(m.table.Columns) {
			m.columns[strings.Clone(field)] = columns
		}
	}
	return columns
}

// encode sets the values of the fields' columns.
func (m *mapper) encode(row *record.Row, fields []boundField) error {
	for i := range fields {
		f := &fields[i]
		v, c := row.Values[f.field], &m.table.Columns[f.column]
		if f.copies && v.Type == value.String && len(v.Bytes) > 0 && (c.Size == 0 || len(v.Bytes) <= c.Size) {
			m.values[f.column] = v.Bytes
			continue
		}
		start := len(m.encoded)
		v, err := m.asDeclared(v, f.declared)
		if err == nil {
			m.encoded, err = m.encoder.Append(m.encoded, c, v)
		}
		if err != nil {
			return &record.FieldError{Field: row.Shape.Names[f.field], Err: err}
		}
		m.values[f.column] = m.encoded[start:]
		if len(m.encoded) == start {
			m.values[f.column] = f.null
		} else if f.guessesUnit && v.Type != value.Timestamp && m.encoder.Converter.WasNumber && !m.warned["unit"] {
			m.warn("unit", row, mapping.DoubtUnit(c.Type.Int(m.encoded[start:]), row.Shape.Names[f.field], "pass --timestamp-unit"))
		}
	}
	return nil
}

func (m *mapper) asDeclared(v value.Value, declared value.Type) (_ value.Value, err error) {
	if declared == value.Null || v.Type == value.Null {
		return v, nil
	}
	m.declared, err = m.encoder.Converter.Append(m.declared[:0], v, declared)
	return value.Value{Bytes: m.declared, Type: declared.Stored()}, err
}

// timestampOf returns the timestamp of the row's cells. A ROW_TIMESTAMP that is left out gets that of the run.
func (m *mapper) timestampOf(stamp int64) (int64, error) {
	if m.timeKey < 0 {
		return stamp, nil
	}
	c := &m.table.Columns[m.timeKey]
	stored := m.values[m.timeKey]
	switch {
	case stored == nil:
		stored = appendInteger(nil, stamp, dateWidth, c.Type.info().unsigned)
		m.values[m.timeKey] = appendPadding(stored, 0, c.Width()-dateWidth)
		return stamp, nil
	case len(stored) == 0:
		return 0, c.errNull()
	case c.Type.Int(stored) < 0:
		return 0, fmt.Errorf("the column %s, which is %s, is the ROW_TIMESTAMP and cannot be before 1970", c.Name, c.TypeName())
	default:
		return c.Type.Int(stored), nil
	}
}

// checkExpiry warns of a row that HBase would never show.
func (m *mapper) checkExpiry(row *record.Row, timestamp int64) {
	if m.ttlSeconds > 0 && (m.state.Now-timestamp)/1000 > m.ttlSeconds && !m.warned["expired"] {
		m.warn("expired", row, fmt.Sprintf("the ROW_TIMESTAMP %d is already past the table's TTL of %d seconds, "+
			"so Phoenix will not show such rows", timestamp, m.ttlSeconds))
	}
}

// warn reports the first warning of each kind. Empty text is none.
func (m *mapper) warn(kind string, row *record.Row, text string) {
	if text != "" && !m.warned[kind] {
		m.warned[kind] = true
		m.state.Findings.Warnings = append(m.state.Findings.Warnings, mapping.Warning{Kind: kind, Text: text, Line: row.Line})
	}
}

// Deletes tells the stage of --set whether the record is a delete, and so needs no field that only gives a cell.
func (m *mapper) Deletes(row *record.Row) bool { return m.start(row) == nil && m.deletes(row) }

// deletes reports whether the record matches any --delete-if.
func (m *mapper) deletes(row *record.Row) bool {
	return slices.ContainsFunc(m.bound.deleteIf, func(c boundCondition) bool {
		v := row.Values[c.field]
		return c.Matches(v, v.Type, &m.encoder.Converter, &m.declared)
	})
}
