package unwrap

import (
	"bytes"
	"strings"
)

// An ObjectScanner finds the JSON objects that have a certain key, in any of
// the wrappers that a [Scanner] reads.
type ObjectScanner struct {
	*Records
	key   string
	found func(object string, origin *Origin)
}

// NewObjectScanner returns a scanner that calls found with each object's text,
// which is cut short if the log is.
func NewObjectScanner(key string, found func(object string, origin *Origin)) *ObjectScanner {
	s := &ObjectScanner{key: key, found: found}
	s.Records = newRecords(func(r Record) {
		s.scan(Clean(string(r.Text)), &Origin{Position: r.Position, Source: s.source}, 0)
	}, func(text []byte) int { return bytes.Index(text, []byte(key)) })
	return s
}

func (s *ObjectScanner) scan(text string, origin *Origin, depth int) {
	for {
		at := strings.Index(text, s.key)
		if at < 0 {
			return
		}
		after := text[at+len(s.key):]
		open := enclosingBrace(text[:at])
		if open < 0 || firstMark(after[:min(len(after), 32)]) != 0 || !strings.HasPrefix(strings.TrimLeft(after, `\"`), ":") {
			text = after
			continue
		}
		before, object := text[:open], text[open:]
		if q := quotingOf(after); q != plain && depth < maxQuotings {
			object, text = q.decode(object)
			origin.readRecord(before, text, false)
			s.scan(object, origin, depth+1)
			continue
		}
		// All of the object is passed over, so no value in it can pose as another.
		n := objectLen(object)
		origin.readPrefix(before, false)
		s.found(object[:n], origin)
		text = object[n:]
	}
}

// enclosingBrace returns the offset of the last brace that text leaves open.
func enclosingBrace(text string) int {
	closed := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch {
		case text[i] == '}':
			closed++
		case text[i] == '{' && closed == 0:
			return i
		case text[i] == '{':
			closed--
		}
	}
	return -1
}

// objectLen returns the length of the object that text starts with.
func objectLen(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += 1 + stringEnd(text[i+1:])
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
