package unwrap

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klog2otel/klog2otel/internal/parse/fields"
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

func decodeBackslashes(text string) (inner, after string) {
	end := fields.StringEnd(text)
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
