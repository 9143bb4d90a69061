package unwrap

import (
	"strings"

	"github.com/klog2otel/klog2otel/internal/parse/block"
)

// A brokenPiece holds an error with newlines in it. Its later lines have no
// marker, so they are known by being wrapped as the first one was.
type brokenPiece struct {
	text   strings.Builder
	marker string
	origin Origin
	around enclosure
}

func (s *Scanner) await(piece string, origin *Origin, around enclosure) {
	s.abandon()
	s.broken = &brokenPiece{marker: piece[:strings.IndexByte(piece, ':')], origin: *origin, around: around}
	s.broken.text.WriteString(strings.TrimSuffix(piece, "\n"))
	s.wantAll = true
}

// resume reports whether line went on with the broken piece.
func (s *Scanner) resume(line string) bool {
	b := s.broken
	if block.Index(line) >= 0 {
		return false
	}
	message, ok := b.around.message(line)
	if !ok {
		return false
	}
	if block.IsKlogHeader(message) || b.text.Len() > block.MaxBytes {
		s.abandon()
		return false
	}
	message = "\n" + strings.TrimSuffix(message, "\n")
	n, ends := block.Terminates(message)
	b.text.WriteString(message[:n])
	if ends {
		s.abandon()
	}
	return true
}

// abandon hands on the broken piece as it stands.
func (s *Scanner) abandon() {
	if b := s.broken; b != nil {
		s.broken = nil
		s.wantAll = s.wantsAll()
		s.emit(b.text.String(), &b.origin)
	}
}

// message takes the same wrapper off line as the first line had.
func (e enclosure) message(line string) (string, bool) {
	switch e.quoting {
	case backslashed:
		lead := strings.TrimSuffix(e.lead, `"`)
		key := lead[strings.LastIndexAny(strings.TrimRight(lead, " "), "{, \n")+1:]
		_, value, ok := strings.Cut(line, key+`"`)
		if !ok && strings.HasSuffix(key, "=") { // logfmt quotes only where it must
			_, value, ok = strings.Cut(line, key)
			value, _, _ = strings.Cut(value, " ")
		}
		value, _ = decodeBackslashes(value)
		return value, ok
	case doubled:
		cell, ok := cutLike(line, strings.TrimSuffix(e.lead, `"`))
		if quoted, isQuoted := strings.CutPrefix(cell, `"`); ok && isQuoted {
			cell = quoted
		} else if !ok { // the cell itself holds the newline
			cell = line
		}
		cell, _ = doubled.decode(cell)
		return cell, true
	default:
		line, _ = e.quoting.decode(line)
		return cutLike(line, e.lead)
	}
}

// cutLike removes a prefix that differs from lead only in its numbers. A line
// with no message may also have lost the prefix's last spaces.
func cutLike(line, lead string) (string, bool) {
	const digits = "0123456789"
	for lead != "" {
		if rest := strings.TrimLeft(lead, digits); len(rest) < len(lead) {
			lead, line = rest, strings.TrimLeft(line, digits)
		} else if line != "" && line[0] == lead[0] {
			lead, line = lead[1:], line[1:]
		} else {
			return line, line == "" && strings.TrimSpace(lead) == ""
		}
	}
	return line, true
}
