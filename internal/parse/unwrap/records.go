package unwrap

import (
	"bytes"
	"time"
	"unsafe"

	"github.com/klog2otel/klog2otel/internal/source"
)

// A Position is a place in a stream.
type Position struct {
	File string
	Line int

	// Offset counts the stream's bytes, over all its files. Reading again from
	// there yields the same record.
	Offset int64
}

// A Record is a line as the program or its log shipper wrote it, before a
// container runtime cut it up or a printer spread it over several. Text is
// valid only during the call that receives it.
type Record struct {
	Text []byte
	Position
	Stamp time.Time // the container runtime's, if any
	// unmarked says that the last of the finders is known to find nothing in it.
	unmarked bool
}

// A finder returns an offset inside the first thing of interest in text, or -1.
type finder func(text []byte) int

// Records splits a stream into records and hands on those in which a finder
// finds something. Other text is searched where it lies, and never copied.
type Records struct {
	finders []finder
	found   []int // for each finder, its next find in the bytes being written
	emit    func(Record)
	place   int // see [Line]

	// wantAll makes every record count as found.
	wantAll bool

	at       Position       // of the line being read
	process  source.Process // what the file's path, or the last heading, says
	written  int64
	line     buffer    // a line that the last write left unfinished
	partials [2]buffer // unfinished runtime records, for stdout and stderr
	object   object
	boxed    buffer // a line that goes on in a box's next row

	quietAt    int64 // the value of written when Idle last saw it change
	quietSince time.Time
}

func newRecords(emit func(Record), finders ...finder) *Records {
	return &Records{finders: finders, found: make([]int, len(finders)), emit: emit, at: Position{Line: 1}, place: 1}
}

// NextFile names the file that the following bytes come from. A line may go on
// from the file before: some rotators cut anywhere.
func (r *Records) NextFile(path string) {
	r.at.File, r.at.Line, r.process = path, 1, source.OfPath(path)
	r.place++
}

// Write takes the next bytes of the stream, cut anywhere. It never fails.
func (r *Records) Write(p []byte) (int, error) {
	clear(r.found)
	next := -1
	for from := 0; from < len(p); {
		n := bytes.IndexByte(p[from:], '\n')
		if n < 0 {
			r.line.add(Record{Text: p[from:], Position: r.at}, r.offer)
			break
		}
		line := p[from : from+n]
		if r.line.open || n >= maxRecord {
			r.line.add(Record{Text: line, Position: r.at}, r.offer)
			r.endLine()
		} else {
			if next < from {
				next = r.nextFind(p, from)
			}
			if found := next < from+n; found || r.busy() || !isSelfContained(line) {
				r.route(line, found, r.found[len(r.found)-1] >= from+n)
			}
		}
		from += n + 1
		r.at.Line++
		r.at.Offset = r.written + int64(from)
	}
	r.written += int64(len(p))
	return len(p), nil
}

// Plain returns what a program wrote, if the line is all of that, bare or in CRI's
// frame, and of a length that a request's line can have. It shares the line's memory.
func Plain(line []byte) string {
	const shortest = 100
	if len(line) < shortest || len(line) >= maxRecord {
		return ""
	}
	if line = bytes.TrimSuffix(line, []byte("\r")); line[4] == '-' {
		// Of a frame, only the stamp varies in length.
		const frame = len(" stderr F ")
		stamp := max(0, bytes.IndexByte(line[:len(time.RFC3339Nano)+1], ' '))
		tag := string(line[stamp : stamp+frame])
		if line[10] != 'T' || stamp < len("2006-01-02T15:04:05Z") || tag != " stderr F " && tag != " stdout F " {
			return ""
		}
		line = line[stamp+frame:]
	}
	return unsafe.String(&line[0], len(line))
}

// Next returns where the next line lies, and its place as in [Line]. That is 0
// if the line would go on with something unfinished.
func (r *Records) Next() (at Position, place int) {
	if r.line.open || r.busy() {
		return r.at, 0
	}
	return r.at, r.place
}

// Pass counts whole lines that the caller has dealt with. [Records.Next] must give them a place.
func (r *Records) Pass(size, lines int) {
	r.written += int64(size)
	r.at.Line, r.at.Offset = r.at.Line+lines, r.written
}

// busy reports whether the next line matters even if nothing is found in it.
func (r *Records) busy() bool {
	return r.wantAll || r.object.open || r.boxed.open || r.partials[0].open || r.partials[1].open
}

// isSelfContained is a quick test that most lines pass: they are no heading and no
// row of a box, and begin neither a partial record nor an object.
func isSelfContained(line []byte) bool {
	if len(line) < 48 || line[0] <= ' ' || line[0] > '~' || line[0] == '{' && line[2] == 'l' || mayBeHeading(line) {
		return false
	}
	// CRI's tag follows a stamp of 20 to 35 bytes and the stream's name.
	return line[10] != 'T' || bytes.IndexByte(line[28:44], 'P') < 0
}

// nextFind returns the offset of the first find at or after from, or len(p).
func (r *Records) nextFind(p []byte, from int) int {
	next := len(p)
	for i, find := range r.finders {
		if r.found[i] <= from {
			r.found[i] = len(p)
			if at := find(p[from:]); at >= 0 {
				r.found[i] = from + at
			}
		}
		next = min(next, r.found[i])
	}
	return next
}

func (r *Records) endLine() {
	spilled := r.line.spilled
	line := r.line.take()
	if spilled {
		r.offer(line)
	} else {
		r.route(line.Text, r.finds(line.Text), false)
	}
}

// route takes one whole line.
func (r *Records) route(line []byte, found, unmarked bool) {
	line = bytes.TrimSuffix(line, []byte("\r"))
	if r.unbox(line) || (r.object.open || opensObject(line)) && r.gather(line, found) || r.readHeading(line) {
		return
	}
	found = found || r.wantAll
	frame, framed := parseFrame(line)
	if !framed {
		if found {
			r.emit(Record{Text: line, Position: r.at, unmarked: unmarked})
		}
		return
	}
	partial := &r.partials[frame.stream]
	if !found && !frame.partial && !partial.open {
		return
	}
	partial.add(frame.record(r.at), r.offer)
	if !frame.partial {
		r.offer(partial.take())
	}
}

// offer emits a record that was put together here, if it is of interest.
func (r *Records) offer(record Record) {
	if r.wantAll || r.finds(record.Text) {
		r.emit(record)
	}
}

// Wants reports whether a line that has text in it could matter.
func (r *Records) Wants(text []byte) bool { return r.busy() || r.finds(text) }

func (r *Records) finds(text []byte) bool {
	for _, find := range r.finders {
		if find(text) >= 0 {
			return true
		}
	}
	return false
}

// Idle says that all has been written at the time now. A line that holds an END
// and has stopped growing is taken as whole: a saved log may lack its last newline.
func (r *Records) Idle(now time.Time) {
	const patience = time.Second
	if r.quietAt != r.written {
		r.quietAt, r.quietSince = r.written, now
	}
	if r.line.open && now.Sub(r.quietSince) >= patience && bytes.Contains(r.line.Text, []byte(endWord)) {
		r.endLine()
		r.at.Offset = r.written
	}
}

// Close emits whatever is unfinished.
func (r *Records) Close() {
	if r.line.open {
		r.endLine()
	}
	for _, b := range r.buffers() {
		if b.open {
			r.offer(b.take())
		}
	}
	r.at.Offset = r.written
}

// Held returns the offset of the first byte that is not yet dealt with.
func (r *Records) Held() int64 {
	held := r.at.Offset
	for _, b := range r.buffers() {
		if b.open {
			held = min(held, b.Offset)
		}
	}
	return held
}

func (r *Records) buffers() [4]*buffer {
	return [...]*buffer{&r.partials[0], &r.partials[1], &r.object.buffer, &r.boxed}
}
