package unwrap

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A quoting is the way in which a wrapper protects the text of a string.
//
// The messages of interest hold a quotation mark at a known place, and how it
// is spelled gives the quoting away. So no wrapper's syntax needs parsing: the
// string may be under any key, in any format, and cut off at either end.
type quoting uint8

const (
	plain       quoting = iota
	backslashed         // JSON and logfmt: \"
	doubled             // CSV: ""
	entities            // HTML: &quot;
)

// quotingOf returns the outermost quoting of the mark that text starts with.
func quotingOf(text string) quoting {
	mark := strings.TrimLeft(text, `\`)
	escaped := len(mark) < len(text)
	switch {
	case strings.HasPrefix(mark, `""`):
		return doubled
	case escaped && (strings.HasPrefix(mark, `"`) || strings.HasPrefix(mark, "u0022")):
		return backslashed
	case strings.HasPrefix(text, "&quot;") || strings.HasPrefix(text, "&#34;"):
		return entities
	}
	return plain
}

// decode reads text, which starts inside a string, to that string's end. It
// returns what the string held and what follows it.
func (q quoting) decode(text string) (inner, after string) {
	switch q {
	case backslashed:
		return decodeBackslashes(text)
	case doubled:
		end := 0
		for end < len(text) && (text[end] != '"' || strings.HasPrefix(text[end:], `""`)) {
			if text[end] == '"' {
				end++
			}
			end++
		}
		return strings.ReplaceAll(text[:end], `""`, `"`), text[end:]
	case entities:
		return html.UnescapeString(text), ""
	default:
		return text, ""
	}
}

// stringEnd returns the offset of the first quotation mark that is not escaped,
// or len(text).
func stringEnd(text string) int {
	for from := 0; ; from++ {
		i := strings.IndexByte(text[from:], '"')
		if i < 0 {
			return len(text)
		}
		from += i
		if backslashes := from - len(strings.TrimRight(text[:from], `\`)); backslashes%2 == 0 {
			return from
		}
	}
}

func decodeBackslashes(text string) (inner, after string) {
	end := stringEnd(text)
	text, after = text[:end], text[end:]
	out := make([]byte, 0, len(text))
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			return string(append(out, text...)), after
		}
		out, text = appendEscape(append(out, text[:i]...), text[i:])
	}
}

// appendEscape decodes the JSON or Go escape that text starts with.
func appendEscape(out []byte, text string) ([]byte, string) {
	if r, ok := codeUnit(text); ok {
		if low, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf8.AppendRune(out, utf16.DecodeRune(r, low)), text[12:]
		}
		return utf8.AppendRune(out, r), text[6:]
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil: // such as \/, which stands for its second byte
		return out, text[1:]
	case multibyte:
		return utf8.AppendRune(out, r), rest
	default:
		return append(out, byte(r)), rest
	}
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

// maxQuotings bounds how many strings deep a message is looked for.
const maxQuotings = 4

// Unquote decodes text, which starts inside any number of strings, until its
// first quotation mark is a plain one.
func Unquote(text string) string {
	for range maxQuotings {
		mark := firstMark(text)
		if mark < 0 || quotingOf(text[mark:]) == plain {
			break
		}
		text, _ = quotingOf(text[mark:]).decode(text)
	}
	return text
}

// firstMark returns where the spelling of text's first quotation mark begins.
func firstMark(text string) int {
	for i := range len(text) {
		if text[i] == '"' || (text[i] == '\\' || text[i] == '&') && quotingOf(text[i:min(len(text), i+32)]) != plain {
			return i
		}
	}
	return -1
}
