package unwrap

import (
	"bytes"
	"strings"

	"github.com/klog2otel/klog2otel/internal/parse/fields"
	"github.com/klog2otel/klog2otel/internal/source"
)

// An entryDecoder takes a JSON document apart as it passes, so that one of any size
// needs little memory.
//
// A log store's reply is some objects around a long array, whose elements are the log's
// entries. Each element is handed on as a record, and taken out of the text. What is left
// is still the beginning of a JSON document, so decoding goes on from there when more has
// arrived. A program's own line is never taken apart, since a client can fill its arrays.
type entryDecoder struct {
	keys ownKeys
	// emit hands on an entry, and reports whether it was of interest.
	emit func(Record) bool

	record Record
	kept   []byte      // the text so far, without the entries
	open   []container // outermost first
	// removedLines counts the newlines that were taken out with entries.
	removedLines int
}

// A container is an object or an array that has not ended yet.
type container struct {
	start   int // in kept
	isArray bool
	// inOwnLine is set for a program's own line, and for everything inside one.
	inOwnLine bool
	// An object that has both an own line and entries has a copy of their fields, as labels.
	hasOwnLine, hasEntries bool
}

// maxNesting is far above any export's. It keeps a line of brackets from filling the memory.
const maxNesting = 200

// decode hands on the entries in a record, and returns what is left of it, which is valid until
// the next call. It stops at the first text that is not JSON.
func (d *entryDecoder) decode(record Record) (rest Record) {
	text := stringOf(record.Text)
	if start := strings.TrimLeft(text, " \t"); start == "" || start[0] != '{' && start[0] != '[' {
		return record
	}
	d.record, d.kept, d.open, d.removedLines = record, d.kept[:0], d.open[:0], 0
	for hasSearched := false; text != ""; {
		n := d.takeToken(text)
		if n == 0 {
			break
		}
		text = text[n:]
		if len(d.open) == 1 && d.open[0].inOwnLine && !hasSearched {
			// Nothing is taken out of a program's own line, so the rest matters only if another line follows it.
			if recordBoundary(text) < 0 {
				break
			}
			hasSearched = true
		}
	}
	d.kept = append(d.kept, text...)
	record.Text, record.Line = d.kept, record.Line+d.removedLines
	return record
}

// takeToken returns the length of the token that text starts with, or 0 if it is not whole or not JSON.
func (d *entryDecoder) takeToken(text string) (n int) {
	switch c := text[0]; {
	case c == '{' || c == '[':
		return d.begin(c)
	case len(d.open) == 0 && strings.IndexByte(separators, c) < 0:
		return 0
	case c == '}' || c == ']':
		d.end(c)
		return 1
	case c == '"':
		return d.takeString(text)
	case strings.IndexByte(separators, c) >= 0:
		n = len(text) - len(strings.TrimLeft(text, separators))
		if d.isBetweenEntries() {
			d.removedLines += strings.Count(text[:n], "\n")
			return n
		}
	default:
		n = scalarLen(text)
	}
	d.kept = append(d.kept, text[:n]...)
	return n
}

const separators = " \t\r\n,"

// scalarLen returns the length of the colon, literal or number that text starts with, or 0.
func scalarLen(text string) int {
	for _, word := range [...]string{":", "true", "false", "null"} {
		if strings.HasPrefix(text, word) {
			return len(word)
		}
	}
	return len(text) - len(strings.TrimLeft(text, "0123456789+-.Ee"))
}

func (d *entryDecoder) isBetweenEntries() bool {
	if len(d.open) == 0 {
		return false
	}
	array := d.open[len(d.open)-1]
	return array.isArray && !array.inOwnLine && len(d.kept) == array.start+1
}

func (d *entryDecoder) begin(bracket byte) (n int) {
	if len(d.open) == maxNesting {
		return 0
	}
	c := container{isArray: bracket == '['}
	if len(d.open) > 0 {
		c.inOwnLine = d.open[len(d.open)-1].inOwnLine
	} else if bytes.IndexByte(d.kept, '"') >= 0 {
		// Documents can follow each other on one line. The last stays, since it may be a prefix of text.
		d.takeEntry(0)
	}
	c.start = len(d.kept)
	d.open, d.kept = append(d.open, c), append(d.kept, bracket)
	return 1
}

func (d *entryDecoder) end(bracket byte) {
	c := d.open[len(d.open)-1]
	d.open, d.kept = d.open[:len(d.open)-1], append(d.kept, bracket)
	if len(d.open) == 0 {
		return
	}
	switch parent := &d.open[len(d.open)-1]; {
	case parent.inOwnLine:
	case !parent.isArray:
		parent.hasOwnLine = parent.hasOwnLine || c.inOwnLine
		parent.hasEntries = parent.hasEntries || c.hasEntries
	case c.hasOwnLine && c.hasEntries:
		d.remove(c.start)
	default:
		d.takeEntry(c.start)
	}
}

func (d *entryDecoder) takeString(text string) (n int) {
	n = 1 + fields.StringEnd(text[1:]) + 1
	if n > len(text) {
		return 0
	}
	start := len(d.kept)
	d.kept = append(d.kept, text[:n]...)
	// An array in an array is a row, such as a time and a line, and is one entry.
	isInRow := len(d.open) > 1 && d.open[len(d.open)-2].isArray
	switch c := &d.open[len(d.open)-1]; {
	case c.inOwnLine:
	case !c.isArray:
		key, isKey := text[1:n-1], strings.HasPrefix(strings.TrimLeft(text[n:], " "), ":")
		c.inOwnLine = isKey && (key == "msg" || d.keys.has(key))
	case !isInRow:
		d.takeEntry(start)
	}
	return n
}

// takeEntry hands on the kept text from start on, with the process that the objects around it name.
func (d *entryDecoder) takeEntry(start int) {
	entry := d.record
	entry.Text = d.kept[start:]
	entry.Line += d.removedLines + bytes.Count(d.kept[:start], []byte("\n"))
	entry.enclosing = d.kept[max(0, start-maxContext):start]
	if d.emit(entry) && len(d.open) > 0 {
		d.open[len(d.open)-1].hasEntries = true
	}
	d.remove(start)
}

func (d *entryDecoder) remove(start int) {
	d.removedLines += bytes.Count(d.kept[start:], []byte("\n"))
	d.kept = d.kept[:start]
}

// originOf returns what is known of a record before its own text is read.
func originOf(record *Record, process source.Process) Origin {
	origin := Origin{Position: record.Position, Process: process}
	if len(record.enclosing) > 0 {
		origin.readPairs(string(record.enclosing))
	}
	origin.Stamp = record.Stamp
	if bytes.HasPrefix(record.Text, []byte("[")) && len(record.enclosing) > 0 {
		if row := fields.Elements(string(record.Text)); len(row) > 1 {
			origin.readEpoch(row[0].Text())
		}
	}
	return origin
}

// ownKeys are the keys that mark a JSON object as a program's own line, as "msg" does.
type ownKeys []string

// has ignores case, and a prefix such as "log." that a store has added in flattening the line.
func (k ownKeys) has(key string) bool {
	key = key[strings.LastIndexAny(key, "._")+1:]
	for _, own := range k {
		if len(key) == len(own) && strings.EqualFold(key, own) {
			return true
		}
	}
	return false
}
