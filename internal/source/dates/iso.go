package dates

import "encoding/binary"

const (
	isoDateLength = len("2024-01-31")
	isoTimeLength = len("T12:00:00")
)

// daysBefore are the days of a common year before each month, and then all of them.
var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// ParseISO is the fast path of Parse, for 2024-01-31, and for that with a time that has seconds.
// For other text, or where there is a format, ok is false. exact says that nothing was truncated.
func (p *Parser) ParseISO(text []byte) (ms int64, exact, ok bool) {
	if p.format != "" || len(text) < isoDateLength {
		return 0, false, false
	}
	// The first eight bytes at once: each digit becomes its value, and each dash 0.
	const pattern, overLimit, highBits = 0x2D30302D30303030, 0x7F76767F76767676, 0x8080808080808080
	word := binary.LittleEndian.Uint64(text) ^ pattern
	if (word+overLimit|word)&highBits != 0 {
		return 0, false, false
	}
	pairs := word*10 + word>>8 // Each byte has its digit and the next as one number.
	year, month := 100*int(uint8(pairs))+int(uint8(pairs>>16)), int(uint8(pairs>>40))
	days, ok := daysSince1970(year, month, twoDigits(text[8], text[9]))
	if !ok {
		return 0, false, false
	}
	ms = int64(days) * 24 * 60 * 60 * 1000
	if len(text) == isoDateLength {
		return p.Localize(ms), true, true
	}
	return p.addISOTime(ms, text[isoDateLength:])
}

func (p *Parser) addISOTime(day int64, text []byte) (ms int64, exact, ok bool) {
	if len(text) < isoTimeLength || text[0] != 'T' && text[0] != ' ' || text[3] != ':' || text[6] != ':' {
		return 0, false, false
	}
	hour := twoDigits(text[1], text[2])
	minute := twoDigits(text[4], text[5])
	second := twoDigits(text[7], text[8])
	if hour > 23 || minute > 59 || second > 60 {
		return 0, false, false
	}
	ms = day + 1000*int64(3600*hour+60*minute+second)
	if len(text) == isoTimeLength {
		return p.Localize(ms), true, true
	}
	s := scanner{text: text[isoTimeLength:], hasTime: true}
	if s.word(".") && !s.fraction() {
		return 0, false, false
	}
	exact = len(text)-len(s.text) <= isoTimeLength+len(".000")
	if !s.finish() {
		return 0, false, false
	}
	return p.inZone(ms+int64(s.millisecond), &s), exact, true
}

// twoDigits returns a number past every field's range where a byte is no digit.
func twoDigits(tens, ones byte) int {
	if tens-'0' > 9 || ones-'0' > 9 {
		return 10000
	}
	return int(10*(tens-'0') + ones - '0')
}

// daysSince1970 reports false where there is no such day in the years 1 to 9999.
func daysSince1970(year, month, day int) (days int, ok bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	isLeapDay := month == 2 && day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0)
	if day > daysBefore[month]-daysBefore[month-1] && !isLeapDay {
		return 0, false
	}
	const leapDaysBefore1970 = 477
	past := uint32(year - (14-month)/12) // the last year whose February is over
	leapDays := int(past/4 - past/100 + past/400)
	return 365*(year-1970) + leapDays - leapDaysBefore1970 + daysBefore[month-1] + day - 1, true
}
