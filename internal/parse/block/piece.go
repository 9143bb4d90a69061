package block

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Kind says which part of a block a piece is.
type Kind uint8

// The kinds, as printed after the marker.
const (
	Header    Kind = iota // "name" fields (date) (total time: 12ms):
	Operation             // ["name" fields 12ms (start)
	Step                  // ---"name" fields 12ms (end)
	OldStep               // [since start] [since previous] name fields
	End                   // [total] [tail] END
)

// A Piece is what was printed as one line of a block.
type Piece struct {
	Number int64 // or NoNumber
	Kind   Kind
	Text   string // from the marker to the terminator, as valid UTF-8

	// Damaged pieces have none of what follows.
	Damaged bool

	Name, Fields string
	Duration     time.Duration

	// At is the time of day of an Operation or a Step, and the time since the
	// block began of an OldStep or the End.
	At time.Duration

	// Closes counts the operations that end with this piece.
	Closes int

	// Start is a Header's. Unless Zoned, it is the local time, read as UTC.
	Start time.Time
	Zoned bool
}

// Parse reads a piece that [Cut] has measured.
func Parse(text string) Piece {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	kind, at := Opening(text)
	p := Piece{Kind: kind, Text: text}
	p.Number = atoi(text[len("Trace["):strings.IndexByte(text, ']')])
	if kind == OldStep {
		p.Damaged = !p.parseOldStep(text[at:])
	} else {
		p.Damaged = !p.parseNamed(text[at:])
	}
	return p
}

func (p *Piece) parseNamed(body string) bool {
	if p.Kind == Header {
		body = strings.TrimSuffix(body, ":")
	}
	open := strings.TrimRight(body, "]")
	p.Closes = len(body) - len(open)
	body, ok := p.cutTerminator(p.Kind, open)
	if !ok {
		return false
	}
	p.Name, body, ok = cutName(body)
	p.Fields = strings.TrimPrefix(body, " ")
	return ok
}

func cutName(body string) (name, rest string, ok bool) {
	if !strings.HasPrefix(body, `"`) {
		return "", "", false
	}
	name, rest, ok = strings.Cut(body[1:], `"`)
	if !strings.Contains(name, `\`) {
		return name, rest, ok
	}
	quoted, err := strconv.QuotedPrefix(body)
	if err != nil {
		return "", "", false
	}
	name, err = strconv.Unquote(quoted)
	return strings.ToValidUTF8(name, "\uFFFD"), body[len(quoted):], err == nil
}

func (p *Piece) parseOldStep(body string) (ok bool) {
	p.At, p.Duration, p.Name, ok = cutDurations(body)
	if p.Name == "END" {
		p.Kind = End
	}
	// The name is not quoted, so the fields begin at the first word and colon.
	for i := range len(p.Name) {
		if rest := p.Name[i+1:]; p.Name[i] == ' ' && KeyLen(rest) > 0 && !strings.HasPrefix(rest[KeyLen(rest):], ": ") {
			p.Name, p.Fields = p.Name[:i], rest
			break
		}
	}
	return ok && p.Name != ""
}

// KeyLen returns the length of the field key that text starts with, or 0. A
// key is a word that a colon follows.
func KeyLen(text string) int {
	const longestKey = 64 // several times any that Kubernetes uses
	if text == "" || !isLetter(text[0]) {
		return 0
	}
	for i := range min(len(text), longestKey) {
		if text[i] == ':' {
			return i
		}
		if !IsKeyByte(text[i]) {
			break
		}
	}
	return 0
}

// IsKeyByte reports whether c can be in a field's key.
func IsKeyByte(c byte) bool { return keyBytes[c] }

var keyBytes = func() (is [256]bool) {
	for c := range is {
		is[c] = isLetter(byte(c)) || isDigit(byte(c)) || c == '-' || c == '_' || c == '.'
	}
	return is
}()

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
