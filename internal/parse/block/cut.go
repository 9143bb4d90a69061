package block

import "strings"

// lookahead bounds the search past what looks like another block's marker. It is
// well above the 1 KiB at which the API server cuts a user agent.
const lookahead = 4 << 10

// Index returns the offset of the first marker, such as "Trace[42]:", or -1.
func Index(text string) int {
	const word = len("Trace")
	for from := 0; ; {
		i := strings.IndexByte(text[from:], '[')
		if i < 0 {
			return -1
		}
		if at := from + i - word; at >= 0 && MarkerLen(text[at:]) > 0 {
			return at
		}
		from += i + 1
	}
}

// maxDigits keeps a block's number within an int64.
const maxDigits = 18

// MarkerLen returns the length of the marker that text starts with, or 0.
func MarkerLen(text string) int {
	rest, ok := strings.CutPrefix(text, "Trace[")
	if !ok {
		return 0
	}
	n := countDigits(rest)
	if n == 0 || n > maxDigits || !strings.HasPrefix(rest[n:], "]:") {
		return 0
	}
	return len("Trace[") + n + len("]:")
}

// Opening returns the kind of the piece that text starts with, and the offset
// of what follows its marker and sign: a quoted name, or two durations. The marker must be whole.
func Opening(text string) (Kind, int) {
	at := strings.IndexByte(text, ':') + 1
	for at < len(text) && (text[at] == ' ' || text[at] == '\t') {
		at++
	}
	switch body := text[at:]; {
	case strings.HasPrefix(body, "---"):
		return Step, at + len("---")
	case len(body) > 1 && body[0] == '[' && (isDigit(body[1]) || body[1] == '-'):
		return OldStep, at
	case strings.HasPrefix(body, "["):
		return Operation, at + len("[")
	default:
		return Header, at
	}
}

// Cut returns the length of the piece that text starts with, and whether its
// terminator was found. It needs no newline after the piece.
func Cut(text string) (n int, whole bool) {
	kind, at := Opening(text)
	if kind == OldStep {
		return cutOldStep(text, at)
	}
	next := len(text)
	if i := Index(text[at:]); i >= 0 {
		next = at + i
	}
	line := text[:lineEnd(text[:next])]
	// The last terminator counts: a field can hold text that looks like one.
	n = lastTerminator(kind, line)
	if len(line) == next && next < len(text) {
		n = max(n, cutAroundMarkers(kind, text, next, n >= 0))
	}
	if n < 0 && MayContinue(line) {
		line = text[:next]
		n = lastTerminator(kind, line)
	}
	if n < 0 {
		return len(line), false
	}
	return n, true
}

// MayContinue reports whether a piece without its terminator can go on in the
// next line, as one that holds an error can.
func MayContinue(piece string) bool {
	kind, _ := Opening(piece)
	return kind != Header && (strings.Contains(piece, "err:") || strings.Contains(piece, "error:"))
}

// cutAroundMarkers decides whether the marker at next is only text in a field
// that a client chose. If so it returns the piece's true length, else -1.
//
// A client cannot know its block's number, so the piece ends before the next
// marker with that number, or with the line.
func cutAroundMarkers(kind Kind, text string, next int, terminated bool) int {
	marker := text[:MarkerLen(text)]
	if strings.HasPrefix(text[next:], marker) {
		return -1
	}
	window := text[:min(len(text), next+lookahead)]
	window = window[:lineEnd(window)]
	own := strings.Index(window[next:], marker)
	if own >= 0 {
		window = window[:next+own]
	} else if len(window) == next+lookahead {
		return -1
	}
	n := lastTerminator(kind, window)
	if n <= next || !terminated {
		return n
	}
	// There are two terminators, one on each side of the doubtful marker. The later
	// is this piece's if it ends a header's line, or if the text after the last
	// marker would be a whole piece, or another kind of piece, without it.
	if own < 0 && kind == Header && strings.TrimSpace(window[n:]) == "" {
		return n
	}
	other := window[next:n]
	for i := Index(other[1:]); i >= 0; i = Index(other[1:]) {
		other = other[1+i:]
	}
	otherKind, _ := Opening(other)
	endsDifferently := otherKind == OldStep || (otherKind == Header) != (kind == Header)
	if endsDifferently || lastTerminator(kind, strings.TrimRight(other, ":])")) >= 0 {
		return n
	}
	return -1
}

// cutOldStep handles "[since start] [since previous] text". Only END ends
// itself; other text runs to whatever a wrapper or the next line begins with.
func cutOldStep(text string, at int) (n int, whole bool) {
	_, _, rest, ok := cutDurations(text[at:])
	if !ok {
		return at, false
	}
	n = len(text) - len(rest)
	if strings.HasPrefix(rest, "END") {
		return n + len("END"), true
	}
	for i := range len(rest) {
		if endsOldStep(rest[i:]) {
			rest = rest[:i]
			break
		}
	}
	rest = TrimWrapper(rest)
	return n + len(rest), rest != ""
}

// endsOldStep reports whether text starts with something that cannot be in a step's name or fields.
func endsOldStep(text string) bool {
	switch text[0] {
	case '\n', '\r', '\t', '"', '\\':
		return true
	case ',': // a CSV's next cell, unless the step's next field follows
		return KeyLen(text[1:]) == 0
	case ' ':
		return len(text) > 1 && startsWrapper(text[1:])
	}
	return MarkerLen(text) > 0 || IsKlogHeader(text)
}

// TrimWrapper is for text that has no terminator. It drops trailing space, and
// the closing bracket of a wrapper such as "Body: Str(…)".
func TrimWrapper(text string) string {
	text = strings.TrimRight(text, " \r")
	for _, pair := range [...]string{"()", "[]", "{}"} {
		inner, ok := strings.CutSuffix(text, pair[1:])
		if ok && strings.Count(inner, pair[:1]) <= strings.Count(inner, pair[1:]) {
			return strings.TrimRight(inner, " ")
		}
	}
	return text
}

func startsWrapper(text string) bool {
	return HasShape(text, "0000-00-00") || strings.IndexByte("[{>|", text[0]) >= 0
}

// IsKlogHeader reports whether text starts like "I1225 16:38:43.146944".
func IsKlogHeader(text string) bool {
	return text != "" && HasShape(text[1:], "0000 00:00:00.000000") && strings.IndexByte("IWEF", text[0]) >= 0
}

func lineEnd(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return i
	}
	return len(text)
}

// Terminates reports whether line is the last of a piece that [MayContinue],
// and how much of it belongs to the piece.
func Terminates(line string) (n int, last bool) {
	n = lastTerminator(Step, line)
	if n < 0 {
		return len(line), false
	}
	return n, true
}
