package template

import (
	"encoding/binary"
	"math/bits"
)

// longestID is the longest text of md5Start, which also needs the capacity for one byte more.
const longestID = 15

// md5Start returns the first four bytes of a short text's MD5 (RFC 1321), big-endian. All but five words of its one block
// are zero, and the last three steps do not bear on those bytes. So it takes half the instructions of md5.Sum.
func md5Start(text []byte) uint32 {
	// The text is followed by one set bit.
	low, high := binary.LittleEndian.Uint64(text[:8]), binary.LittleEndian.Uint64(text[8:16])
	if end := uint64(1) << (8 * len(text) & 63); len(text) < 8 {
		low, high = low&(end-1)|end<<7, 0
	} else {
		high = high&(end-1) | end<<7
	}
	m0, m1, m2, m3 := uint32(low), uint32(low>>32), uint32(high), uint32(high>>32)
	size := uint32(8 * len(text))
	const start = 0x67452301
	a, b, c, d := uint32(start), uint32(0xEFCDAB89), uint32(0x98BADCFE), uint32(0x10325476)

	a = b + bits.RotateLeft32(a+m0+0xD76AA478+(d^b&(c^d)), 7)
	d = a + bits.RotateLeft32(d+m1+0xE8C7B756+(c^a&(b^c)), 12)
	c = d + bits.RotateLeft32(c+m2+0x242070DB+(b^d&(a^b)), 17)
	b = c + bits.RotateLeft32(b+m3+0xC1BDCEEE+(a^c&(d^a)), 22)
	a = b + bits.RotateLeft32(a+0xF57C0FAF+(d^b&(c^d)), 7)
	d = a + bits.RotateLeft32(d+0x4787C62A+(c^a&(b^c)), 12)
	c = d + bits.RotateLeft32(c+0xA8304613+(b^d&(a^b)), 17)
	b = c + bits.RotateLeft32(b+0xFD469501+(a^c&(d^a)), 22)
	a = b + bits.RotateLeft32(a+0x698098D8+(d^b&(c^d)), 7)
	d = a + bits.RotateLeft32(d+0x8B44F7AF+(c^a&(b^c)), 12)
	c = d + bits.RotateLeft32(c+0xFFFF5BB1+(b^d&(a^b)), 17)
	b = c + bits.RotateLeft32(b+0x895CD7BE+(a^c&(d^a)), 22)
	a = b + bits.RotateLeft32(a+0x6B901122+(d^b&(c^d)), 7)
	d = a + bits.RotateLeft32(d+0xFD987193+(c^a&(b^c)), 12)
	c = d + bits.RotateLeft32(c+size+0xA679438E+(b^d&(a^b)), 17)
	b = c + bits.RotateLeft32(b+0x49B40821+(a^c&(d^a)), 22)

	a = b + bits.RotateLeft32(a+m1+0xF61E2562+c&^d+b&d, 5)
	d = a + bits.RotateLeft32(d+0xC040B340+b&^c+a&c, 9)
	c = d + bits.RotateLeft32(c+0x265E5A51+a&^b+d&b, 14)
	b = c + bits.RotateLeft32(b+m0+0xE9B6C7AA+d&^a+c&a, 20)
	a = b + bits.RotateLeft32(a+0xD62F105D+c&^d+b&d, 5)
	d = a + bits.RotateLeft32(d+0x02441453+b&^c+a&c, 9)
	c = d + bits.RotateLeft32(c+0xD8A1E681+a&^b+d&b, 14)
	b = c + bits.RotateLeft32(b+0xE7D3FBC8+d&^a+c&a, 20)
	a = b + bits.RotateLeft32(a+0x21E1CDE6+c&^d+b&d, 5)
	d = a + bits.RotateLeft32(d+size+0xC33707D6+b&^c+a&c, 9)
	c = d + bits.RotateLeft32(c+m3+0xF4D50D87+a&^b+d&b, 14)
	b = c + bits.RotateLeft32(b+0x455A14ED+d&^a+c&a, 20)
	a = b + bits.RotateLeft32(a+0xA9E3E905+c&^d+b&d, 5)
	d = a + bits.RotateLeft32(d+m2+0xFCEFA3F8+b&^c+a&c, 9)
	c = d + bits.RotateLeft32(c+0x676F02D9+a&^b+d&b, 14)
	b = c + bits.RotateLeft32(b+0x8D2A4C8A+d&^a+c&a, 20)

	a = b + bits.RotateLeft32(a+0xFFFA3942+(c^d^b), 4)
	d = a + bits.RotateLeft32(d+0x8771F681+(b^c^a), 11)
	c = d + bits.RotateLeft32(c+0x6D9D6122+(a^b^d), 16)
	b = c + bits.RotateLeft32(b+size+0xFDE5380C+(d^a^c), 23)
	a = b + bits.RotateLeft32(a+m1+0xA4BEEA44+(c^d^b), 4)
	d = a + bits.RotateLeft32(d+0x4BDECFA9+(b^c^a), 11)
	c = d + bits.RotateLeft32(c+0xF6BB4B60+(a^b^d), 16)
	b = c + bits.RotateLeft32(b+0xBEBFBC70+(d^a^c), 23)
	a = b + bits.RotateLeft32(a+0x289B7EC6+(c^d^b), 4)
	d = a + bits.RotateLeft32(d+m0+0xEAA127FA+(b^c^a), 11)
	c = d + bits.RotateLeft32(c+m3+0xD4EF3085+(a^b^d), 16)
	b = c + bits.RotateLeft32(b+0x04881D05+(d^a^c), 23)
	a = b + bits.RotateLeft32(a+0xD9D4D039+(c^d^b), 4)
	d = a + bits.RotateLeft32(d+0xE6DB99E5+(b^c^a), 11)
	c = d + bits.RotateLeft32(c+0x1FA27CF8+(a^b^d), 16)
	b = c + bits.RotateLeft32(b+m2+0xC4AC5665+(d^a^c), 23)

	a = b + bits.RotateLeft32(a+m0+0xF4292244+(c^(b|^d)), 6)
	d = a + bits.RotateLeft32(d+0x432AFF97+(b^(a|^c)), 10)
	c = d + bits.RotateLeft32(c+size+0xAB9423A7+(a^(d|^b)), 15)
	b = c + bits.RotateLeft32(b+0xFC93A039+(d^(c|^a)), 21)
	a = b + bits.RotateLeft32(a+0x655B59C3+(c^(b|^d)), 6)
	d = a + bits.RotateLeft32(d+m3+0x8F0CCC92+(b^(a|^c)), 10)
	c = d + bits.RotateLeft32(c+0xFFEFF47D+(a^(d|^b)), 15)
	b = c + bits.RotateLeft32(b+m1+0x85845DD1+(d^(c|^a)), 21)
	a = b + bits.RotateLeft32(a+0x6FA87E4F+(c^(b|^d)), 6)
	d = a + bits.RotateLeft32(d+0xFE2CE6E0+(b^(a|^c)), 10)
	c = d + bits.RotateLeft32(c+0xA3014314+(a^(d|^b)), 15)
	b = c + bits.RotateLeft32(b+0x4E0811A1+(d^(c|^a)), 21)
	a = b + bits.RotateLeft32(a+0xF7537E82+(c^(b|^d)), 6)
	return bits.ReverseBytes32(start + a)
}
