// Package template compiles and evaluates the templates of --set: text with \xNN
// escapes and {FIELD|STEP|STEP} parts. The steps give what the usual Java code
// gives, since the keys of existing tables were designed in Java.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hfilekit/hfilekit/internal/base/escape"
	"github.com/hfilekit/hfilekit/internal/source/value"
)

const maxTemplateBytes = 4096

// Template is a compiled template. Any goroutine may use it.
type Template struct {
	fields []string
	parts  []part
	direct []directPart // the same parts, or nil
}

// part is either literal bytes, or a field and its steps.
type part struct {
	literal []byte
	field   int // in Template.fields
	steps   []step
	// choosing counts the steps up to the last "or". They decide whether the part is empty.
	choosing int
}

// Parse compiles a template.
func Parse(text string) (*Template, error) {
	if text == "" || len(text) > maxTemplateBytes {
		return nil, fmt.Errorf("a template has 1 to %d bytes, such as {id|pad:10}", maxTemplateBytes)
	}
	t := new(Template)
	for text != "" {
		literal, rest, opens := strings.Cut(text, "{")
		if err := t.addLiteral(literal); err != nil {
			return nil, err
		}
		if !opens {
			break
		}
		inside, rest, closes := strings.Cut(rest, "}")
		if !closes || strings.Contains(inside, "{") {
			return nil, errors.New(`a { does not close; write a brace itself as \x7B`)
		}
		if err := t.addField(inside); err != nil {
			return nil, fmt.Errorf("in {%s}: %w", inside, err)
		}
		text = rest
	}
	t.direct = directParts(t.parts)
	return t, nil
}

func (t *Template) addLiteral(text string) error {
	if strings.Contains(text, "}") {
		return errors.New(`a } closes nothing; write a brace itself as \x7D`)
	}
	literal, err := escape.Parse(text)
	if len(literal) > 0 {
		t.parts = append(t.parts, part{literal: literal})
	}
	return err
}

func (t *Template) addField(inside string) (err error) {
	words := strings.Split(inside, "|")
	var p part
	if p.field, err = t.numberOf(words[0]); err != nil {
		return err
	}
	for _, word := range words[1:] {
		s, err := t.parseStep(word)
		if err != nil {
			return err
		}
		p.steps = append(p.steps, s)
		if s.name == stepOr {
			p.choosing = len(p.steps)
		}
	}
	t.parts = append(t.parts, p)
	return nil
}

// numberOf returns a field's place in t.fields, and adds it if it is new.
func (t *Template) numberOf(escaped string) (int, error) {
	name, err := escape.Parse(strings.TrimSpace(escaped))
	switch {
	case err != nil:
		return 0, err
	case len(name) == 0:
		return 0, errors.New("a field's name is missing; write {FIELD} or {FIELD|STEP}")
	case !slices.Contains(t.fields, string(name)):
		t.fields = append(t.fields, string(name))
	}
	return slices.Index(t.fields, string(name)), nil
}

// Fields returns the fields that the template reads, in the order of their first use. Do not change the slice.
func (t *Template) Fields() []string { return t.fields }

// Start returns the template of the parts before the first whose field is not known, and reports
// whether that is all of them. Its Fields are the first of t's.
func (t *Template) Start(known func(field string) bool) (start *Template, whole bool) {
	count := slices.IndexFunc(t.parts, func(p part) bool { return p.literal == nil && !known(t.fields[p.field]) })
	if count < 0 {
		return t, true
	}
	fields := 0
	for _, p := range t.parts[:count] {
		if p.literal == nil {
			fields = max(fields, p.field+1)
		}
		for _, s := range p.steps {
			if s.name == stepOr {
				fields = max(fields, int(s.number)+1)
			}
		}
	}
	return &Template{fields: t.fields[:fields], parts: t.parts[:count]}, false
}

// OnlyPicks reports whether the result is just the text of one of the fields, as in {a|or:b}.
func (t *Template) OnlyPicks() bool {
	changes := func(s step) bool { return s.name != stepOr }
	return len(t.parts) == 1 && t.parts[0].literal == nil && !slices.ContainsFunc(t.parts[0].steps, changes)
}

// WritesDates reports whether the result depends on the time zone.
func (t *Template) WritesDates() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool {
		return slices.ContainsFunc(p.steps, func(s step) bool { return s.name == stepDate })
	})
}

// Type returns the type of the result, given those of the Fields. It is String or
// Binary, or a number's where the template is one part that ends in short, int or long.
func (t *Template) Type(fields []value.Type) value.Type {
	if len(t.parts) == 1 {
		return t.parts[0].resultType(fields)
	}
	if slices.ContainsFunc(t.parts, func(p part) bool { return p.resultType(fields) != value.String }) {
		return value.Binary
	}
	return value.String
}

func (p *part) resultType(fields []value.Type) value.Type {
	textOrBinary := func(isText bool) value.Type {
		if isText {
			return value.String
		}
		return value.Binary
	}
	if p.literal != nil {
		return textOrBinary(utf8.Valid(p.literal))
	}
	result := textOrBinary(fields[p.field] != value.Binary)
	for _, s := range p.steps {
		switch {
		case s.name == stepOr:
			result = textOrBinary(result == value.String && fields[s.number] != value.Binary)
		case s.gives == sameKind:
			result = textOrBinary(result == value.String)
		default:
			result = s.gives
		}
	}
	return result
}

// String returns the template in its one canonical form.
func (t *Template) String() string { return t.Renamed(func(field string) string { return field }) }

// Renamed is String with other names for the fields.
func (t *Template) Renamed(rename func(field string) string) string {
	name := func(field int) string { return escapeName(rename(t.fields[field])) }
	var text strings.Builder
	for _, p := range t.parts {
		if p.literal != nil {
			text.WriteString(escapeSyntax(p.literal))
			continue
		}
		text.WriteString("{" + name(p.field))
		for _, s := range p.steps {
			text.WriteString("|" + s.name)
			if s.name == stepOr {
				text.WriteString(":" + name(int(s.number)))
			} else if s.argument != "" {
				text.WriteString(":" + s.argument)
			}
		}
		text.WriteString("}")
	}
	return text.String()
}

var syntaxEscapes = strings.NewReplacer("{", `\x7B`, "}", `\x7D`, "|", `\x7C`)

func escapeSyntax(b []byte) string { return syntaxEscapes.Replace(escape.String(b)) }

// escapeName keeps the spaces at a name's ends, which Parse would drop.
func escapeName(name string) string {
	text := escapeSyntax([]byte(name))
	if strings.TrimSpace(text) != text {
		return strings.ReplaceAll(text, " ", `\x20`)
	}
	return text
}
