package template

import (
	"crypto/md5" //nolint:gosec // It spreads keys, and guards nothing.
	"encoding/hex"
	"strings"

	"github.com/hfilekit/hfilekit/internal/source/value"
)

// Most keys are made of literals, of text as it is or padded, and of the start of an MD5 in hex.
// Such parts go straight to the result, where running their steps would add 8% to a whole import.

// longestDirect bounds a part, so that no result can be too long.
const longestDirect = maxResultBytes / maxTemplateBytes

type directKind uint8

const (
	literalPart directKind = iota
	paddedPart
	hashPart
)

type directPart struct {
	kind    directKind
	field   int
	size    int // that text is padded to, or of the hex
	literal []byte
}

// directParts returns nil where a part is of another kind.
func directParts(parts []part) (direct []directPart) {
	for _, p := range parts {
		d := directPart{field: p.field, literal: p.literal}
		var names []string
		for _, s := range p.steps {
			names = append(names, s.name)
			d.size = int(s.number)
		}
		switch steps := strings.Join(names, "|"); {
		case p.literal != nil:
		case steps == "" || steps == "pad" && d.size <= longestDirect:
			d.kind = paddedPart
		case steps == "md5|hex":
			d.kind, d.size = hashPart, 2*md5.Size
		case steps == "md5|hex|first":
			d.kind, d.size = hashPart, min(d.size, 2*md5.Size)
		default:
			return nil
		}
		direct = append(direct, d)
	}
	return direct
}

// appendDirect is the fast path of Evaluator.Append. It reports false where a field is not short text.
func appendDirect(dst []byte, parts []directPart, fields []value.Value) (_ []byte, ok bool) {
	for i := range fields {
		if fields[i].Type != value.String || len(fields[i].Bytes) == 0 || len(fields[i].Bytes) > longestDirect {
			return nil, false
		}
	}
	for i := range parts {
		p := &parts[i]
		switch p.kind {
		case literalPart:
			dst = appendLiteral(dst, p.literal)
		case paddedPart:
			text := fields[p.field].Bytes
			if p.size > 0 && len(text) > p.size {
				return nil, false
			}
			dst = append(appendRepeated(dst, '0', p.size-len(text)), text...)
		case hashPart:
			dst = appendHashStart(dst, fields[p.field].Bytes, p.size)
		}
	}
	return dst, true
}

func appendHashStart(dst, text []byte, digits int) []byte {
	if digits > 8 || len(text) > longestID || cap(text) <= longestID {
		sum := md5.Sum(text) //nolint:gosec // See the import.
		return hex.AppendEncode(dst, sum[:(digits+1)/2])[:len(dst)+digits]
	}
	for start := md5Start(text); digits > 0; digits-- {
		dst = append(dst, "0123456789abcdef"[start>>28])
		start <<= 4
	}
	return dst
}

// appendLiteral saves a call for the single bytes that separate the parts of most keys.
func appendLiteral(dst, literal []byte) []byte {
	if len(literal) == 1 {
		return append(dst, literal[0])
	}
	return append(dst, literal...)
}
