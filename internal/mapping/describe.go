package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hfilekit/hfilekit/internal/mapping/derive"
	"github.com/hfilekit/hfilekit/internal/mapping/script"
	"github.com/hfilekit/hfilekit/internal/source/dates"
)

func (p *Plan) family() string { return cmp.Or(p.Family, DefaultFamily) }

// Describe implements Mapping.
func (p *Plan) Describe() Description {
	d := Description{
		HasSchema: true, InOrder: true, GenerateKey: p.GenerateKey, GenerateQualifier: p.GenerateQualifier, Wanted: p.wanted(),
	}
	d.Families, d.MoreFamilies = p.families()
	if !p.keysByDefault {
		d.GivenKey = p.key
	}
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		if !p.uses(name) {
			d.Warnings = append(d.Warnings, fmt.Sprintf("--set %s has no effect, since no flag names that field; "+
				"to store it, pass --column %[1]s=FAMILY:QUALIFIER or --select", name))
		}
	}
	return d
}

// families returns, sorted, the families that the flags alone imply, and
// whether the data may bring more.
func (p *Plan) families() (families []string, more bool) {
	families = slices.Clone(p.ExtraFamily)
	for _, columns := range p.columns {
		for _, column := range columns {
			families = append(families, column.family)
		}
	}
	unplaced := slices.ContainsFunc(p.Select, func(field string) bool { _, placed := p.columns[field]; return !placed })
	switch {
	case p.FamilyField != "":
		more = true
	case p.Family != "" || len(p.columns) == 0 || p.oneCell || p.ValueField != "" || unplaced:
		families = append(families, p.family())
	default: // Only the input can tell whether --column has placed every field.
		more = len(p.Select) == 0 && !slices.Contains(families, DefaultFamily)
	}
	slices.Sort(families)
	return slices.Compact(families), more
}

// Stage returns what must run before the plan, or any Mapping that takes its place; see WithStage.
func (p *Plan) Stage() *derive.Stage { return p.stage }

// Dates returns the reader of dates that the flags describe.
func (p *Plan) Dates() dates.Parser { return p.converter.Dates }

// wanted returns the fields that the flags name, each once.
func (p *Plan) wanted() (names []string) {
	for _, field := range p.named {
		if !slices.Contains(names, field.name) {
			names = append(names, field.name)
		}
	}
	return names
}

// Expand returns the field whose members, where it is a record, each become a column.
func (p *Plan) Expand() string {
	if p.oneCell {
		return ""
	}
	return p.ValueField
}

// codeMayRead reports whether an expression or a function may read a field.
func (p *Plan) codeMayRead(name string) bool {
	reads := func(program *script.Program) bool { return program != nil && program.MayRead(name) }
	return p.RowKeyFunc != nil || reads(p.keyProgram) || slices.ContainsFunc(p.extraPrograms, reads)
}

// cellFlags name fields that only go into cells, so a record that deletes its row can do without them.
var cellFlags = []string{"--select", "--column", "--type", "--exclude", "--value-field", "--qualifier-field", "--ttl-field"}

// deleteNeeds reports whether a field may decide if a record is a delete, or where that goes.
func (p *Plan) deleteNeeds(name string) bool {
	if p.DeleteNeeds != nil {
		return p.DeleteNeeds(name)
	}
	decides := func(f namedField) bool { return strings.EqualFold(f.name, name) && !slices.Contains(cellFlags, f.flag) }
	return p.codeMayRead(name) || slices.ContainsFunc(p.named, decides)
}

// uses reports whether anything reads a field that is not stored by default.
func (p *Plan) uses(name string) bool {
	reads := func(f namedField) bool { return f.name == name && f.flag != "--type" && f.flag != "--exclude" }
	return p.codeMayRead(name) || p.stage.Reads(name) || slices.ContainsFunc(p.named, reads)
}

// Needs reports whether the mapping may use a field.
func (p *Plan) Needs(name string) bool {
	if p.codeMayRead(name) || p.stage.Reads(name) {
		return true
	}
	excluded := false
	for _, field := range p.named {
		switch {
		case !strings.EqualFold(field.name, name), field.flag == "--type":
		case field.flag == "--exclude":
			excluded = excluded || field.name == name
		default:
			return true
		}
	}
	inValue := p.ValueField == "" || strings.HasPrefix(strings.ToLower(name), strings.ToLower(p.ValueField)+".")
	return !excluded && len(p.Select) == 0 && inValue
}
