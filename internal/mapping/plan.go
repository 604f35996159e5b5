package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/base/errs"
	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"
	"github.com/hfilekit/hfilekit/internal/mapping/derive"
	"github.com/hfilekit/hfilekit/internal/mapping/script"
	"github.com/hfilekit/hfilekit/internal/source/dates"
	"github.com/hfilekit/hfilekit/internal/source/delimited"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

// DefaultFamily holds the fields that no flag places.
const DefaultFamily = "cf"

// The rules for an empty field.
const (
	emptySkip   = "skip"
	emptyKeep   = "keep"
	emptyText   = "keep-text"
	emptyDelete = "delete"
)

const maxTTLSeconds = math.MaxInt32

// Options are the mapping flags of a job; see hfilekit.Job.
type Options struct {
	Null                              []string // each stands for a missing value
	DecimalMark, TimeFormat, TimeZone string

	RowKey                             []string
	KeySeparator                       *string
	KeyFormat, GenerateKey, RowKeyExpr string
	Salt                               int
	RowKeyFunc                         func(field func(name string) []byte) ([]byte, error)

	Family                                  string
	Column                                  map[string][]string // a field is stored in each of its columns
	Type                                    map[string]string
	Set                                     map[string]string
	DeleteIf                                []string // FIELD=VALUE; a record that matches any deletes its row
	SkipIf                                  []string // likewise, and it is left out
	Select, Exclude, ExtraFamily            []string
	Empty, ValueEncoding                    string
	FamilyField, ValueField                 string
	Qualifier                               *string
	QualifierField                          []string
	GenerateQualifier                       bool
	Timestamp                               *int64
	TimestampField, TimestampUnit, TTLField string
	TTL                                     int64

	// DeleteNeeds is for a Mapping that builds on the Plan, and has keys and deletes of its own. It
	// reports whether a field may decide if a record is a delete, or where that goes. It may be nil.
	DeleteNeeds func(field string) bool

	Extras []Extra
	// Recorded is the table's entry in the catalog. Fields that no flag gives a type take theirs from it.
	Recorded Schema
}

// Extra is a value that the caller wants of each record beside its cells.
type Extra struct {
	Flag  string // the flag that asks for it, for messages
	Field string // a field, which then becomes no column unless --select or --column names it; or
	Expr  string // a JavaScript expression
	// Text gives the field as text. Otherwise it comes as it would be stored.
	Text bool
}

// Plan is the Mapping of records with named fields: row keys, columns, types, time and TTL.
// A binding applies it to one shape of row, and a FieldMapper does the work.
type Plan struct {
	Options
	key, qualifier  Key // without the fields' types
	separator       []byte
	fixedQualifier  []byte
	columns         map[string][]columnName
	types           map[string]value.Type
	nulls           []string
	deleteIf        []derive.Condition
	stage           *derive.Stage
	converter       value.Converter
	keyProgram      *script.Program
	extraPrograms   []*script.Program
	named           []namedField
	keysByDefault   bool
	base64, oneCell bool
}

type columnName struct{ family, qualifier string }

// namedField is a field that a flag names.
type namedField struct {
	name, flag string
	required   bool // every input must have it
	consumed   bool // it becomes no column by default
}

// NewPlan checks the options. Its errors are usage errors.
func NewPlan(o Options) (*Plan, error) {
	p := &Plan{Options: o, columns: map[string][]columnName{}, types: map[string]value.Type{}}
	checks := []func() error{
		p.checkChoices, p.checkValues, p.checkKey, p.checkColumns, p.checkDeletes, p.checkTall, p.checkTime, p.checkExtras,
		p.checkStage,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return nil, errs.Usagef("%w", err)
		}
	}
	return p, nil
}

func (p *Plan) name(flag string, required, consumed bool, names ...string) {
	for _, name := range names {
		if name != "" {
			p.named = append(p.named, namedField{name, flag, required, consumed})
		}
	}
}

func (p *Plan) checkChoices() error {
	for _, choice := range []struct {
		flag    string
		given   *string
		allowed []string
	}{
		{"--key-format", &p.KeyFormat, []string{KeyPlain, KeyOrdered}},
		{"--generate-key", &p.GenerateKey, []string{KeySequence, KeyUUID}},
		{"--empty", &p.Empty, []string{emptySkip, emptyKeep, emptyText, emptyDelete}},
		{"--value-encoding", &p.ValueEncoding, []string{"none", "base64"}},
		{"--timestamp-unit", &p.TimestampUnit, []string{"s", "ms", "us", "ns"}},
		{"--decimal-mark", &p.DecimalMark, []string{".", ","}},
	} {
		*choice.given = strings.ToLower(*choice.given)
		if *choice.given != "" && !slices.Contains(choice.allowed, *choice.given) {
			return fmt.Errorf("%s: %q is unknown; use '%s'", choice.flag, *choice.given, strings.Join(choice.allowed, "' or '"))
		}
	}
	p.Empty, p.base64 = cmp.Or(p.Empty, emptySkip), p.ValueEncoding == "base64"
	return nil
}

func (p *Plan) checkValues() (err error) {
	p.nulls = slices.DeleteFunc(slices.Clone(p.Null), func(marker string) bool { return marker == "" })
	p.converter.UnitDigits = map[string]int{"s": 3, "us": -3, "ns": -6}[p.TimestampUnit]
	if p.DecimalMark != "" {
		p.converter.DecimalMark = p.DecimalMark[0]
	}
	for _, field := range slices.Sorted(maps.Keys(p.Type)) {
		if p.types[field], err = value.ParseType(p.Type[field]); err != nil {
			return fmt.Errorf("--type %s: %w", field, err)
		}
		if field != derive.AnyField {
			p.name("--type", false, false, field)
		}
	}
	p.converter.Dates, err = dates.New(p.TimeFormat, p.TimeZone)
	return err
}

func count(conditions ...bool) (n int) {
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}

func (p *Plan) checkKey() (err error) {
	ways := count(len(p.RowKey) > 0, p.GenerateKey != "", p.RowKeyExpr != "", p.RowKeyFunc != nil)
	p.keysByDefault = ways == 0
	if p.keysByDefault {
		p.GenerateKey = KeySequence
	}
	ordered, parts := p.KeyFormat == KeyOrdered, max(len(p.RowKey), len(p.QualifierField))
	switch {
	case ways > 1:
		return errors.New("give only one of --row-key, --generate-key and --row-key-expr")
	case slices.Contains(p.RowKey, "") || slices.Contains(p.QualifierField, ""):
		return errors.New("--row-key and --qualifier-field take names with commas between them, and none may be empty")
	case p.Salt < 0 || p.Salt > 256:
		return errors.New("--salt takes 1 to 256 buckets, since the salt is one byte")
	case p.GenerateKey != "" && (p.Salt > 0 || len(p.DeleteIf) > 0):
		return errors.New("--salt and --delete-if need --row-key or --row-key-expr")
	case parts == 0 && (ordered || p.KeySeparator != nil):
		return errors.New("--key-format and --key-separator need --row-key or --qualifier-field")
	case ordered && p.KeySeparator != nil:
		return errors.New("--key-format ordered marks the end of each field itself; drop --key-separator")
	case parts > 1 && !ordered && p.KeySeparator == nil:
		return errors.New("say how to join the key's fields: --key-separator TEXT ('' to append them), or --key-format ordered")
	}
	if p.KeySeparator != nil {
		if p.separator, err = delimited.ParseSeparator(*p.KeySeparator); err != nil {
			return fmt.Errorf("--key-separator: %w", err)
		}
	}
	p.name("--row-key", true, true, p.RowKey...)
	p.key = p.keyOf(p.RowKey)
	if len(p.RowKey) == 0 {
		p.key = Key{Format: cmp.Or(p.GenerateKey, KeyCustom), Expression: p.RowKeyExpr}
	}
	p.key.Salt = p.Salt
	if p.RowKeyExpr != "" {
		p.keyProgram, err = script.Compile("--row-key-expr", p.RowKeyExpr)
	}
	return err
}

func (p *Plan) keyOf(fields []string) Key {
	key := Key{Format: cmp.Or(p.KeyFormat, KeyPlain)}
	if len(fields) > 1 {
		key.Separator = escape.String(p.separator)
	}
	return key
}

func (p *Plan) checkColumns() error {
	for _, field := range slices.Sorted(maps.Keys(p.Column)) {
		for _, text := range p.Column[field] {
			name, err := parseColumn(field, text)
			if err != nil {
				return err
			}
			if !slices.Contains(p.columns[field], name) {
				p.columns[field] = append(p.columns[field], name)
			}
		}
		p.name("--column", false, false, field)
	}
	for _, family := range append([]string{p.family()}, p.ExtraFamily...) {
		if err := schema.CheckFamilyName(family); err != nil {
			return err
		}
	}
	for _, field := range p.Exclude {
		if _, placed := p.columns[field]; placed || slices.Contains(p.Select, field) {
			return fmt.Errorf("--exclude %s contradicts --select or --column", field)
		}
	}
	p.name("--select", false, false, p.Select...)
	p.name("--exclude", false, true, p.Exclude...)
	return nil
}

func parseColumn(field, text string) (columnName, error) {
	family, escaped, found := strings.Cut(text, ":")
	if !found {
		return columnName{}, fmt.Errorf("--column %s=%s: write the column as FAMILY:QUALIFIER", field, text)
	}
	qualifier, parseErr := escape.Parse(escaped)
	if err := cmp.Or(schema.CheckFamilyName(family), parseErr); err != nil {
		return columnName{}, fmt.Errorf("--column %s: %w", field, err)
	}
	return columnName{family, string(qualifier)}, nil
}

func (p *Plan) checkDeletes() (err error) {
	p.deleteIf, err = derive.ParseConditions("--delete-if", p.DeleteIf)
	for _, c := range p.deleteIf {
		p.name("--delete-if", true, false, c.Field)
	}
	return err
}

func (p *Plan) checkTall() (err error) {
	ways := count(p.Qualifier != nil, len(p.QualifierField) > 0, p.GenerateQualifier)
	p.oneCell = ways > 0
	switch {
	case ways > 1:
		return errors.New("give only one of --qualifier, --qualifier-field and --generate-qualifier")
	case p.Family != "" && p.FamilyField != "":
		return errors.New("give only one of --family and --family-field")
	case p.Qualifier != nil:
		if p.fixedQualifier, err = escape.Parse(*p.Qualifier); err != nil {
			return fmt.Errorf("--qualifier: %w", err)
		}
	case p.GenerateQualifier:
		p.qualifier = Key{Format: KeySequence}
	default:
		p.qualifier = p.keyOf(p.QualifierField)
	}
	p.name("--family-field", true, true, p.FamilyField)
	p.name("--qualifier-field", true, true, p.QualifierField...)
	p.name("--value-field", true, false, p.ValueField)
	return nil
}

func (p *Plan) checkTime() error {
	p.name("--timestamp-field", true, true, p.TimestampField)
	p.name("--ttl-field", true, true, p.TTLField)
	switch {
	case p.Timestamp != nil && *p.Timestamp < 0:
		return errors.New("--timestamp cannot be negative; give milliseconds since 1970")
	case p.TTL < 0 || p.TTL > maxTTLSeconds:
		return fmt.Errorf("--ttl takes 1 to %d seconds", maxTTLSeconds)
	}
	return nil
}

func (p *Plan) checkExtras() (err error) {
	p.extraPrograms = make([]*script.Program, len(p.Extras))
	for i, extra := range p.Extras {
		p.name(extra.Flag, true, true, extra.Field)
		if extra.Expr != "" {
			if p.extraPrograms[i], err = script.Compile(extra.Flag, extra.Expr); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) checkStage() (err error) {
	p.stage, err = derive.New(derive.Options{
		Set: p.Set, SkipIf: p.SkipIf,
		Values: derive.Values{Nulls: p.nulls, Types: p.types, Converter: p.converter, Recorded: typesByField(p.Recorded)},
		Wanted: p.wanted(), Keys: slices.Concat(p.RowKey, p.QualifierField), Expand: p.Expand(),
		DeleteNeeds: p.deleteNeeds,
	})
	return err
}
