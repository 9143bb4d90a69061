package tail

import (
	"bytes"
	"slices"
	"time"
)

// A run is one stream, and remembers which files its bytes came from for as long
// as the stream holds them. A nil run has read nothing.
type run struct {
	stream  Stream
	written int64
	legs    []leg
}

// A leg is a stretch of one file.
type leg struct {
	file       *file
	from       int64 // in the file
	start, end int64 // in the stream
}

func (r *run) reads(f *file) bool { return len(r.legs) > 0 && r.legs[len(r.legs)-1].file == f }

func (r *run) begin(f *file, name string) {
	r.legs = append(r.legs, leg{file: f, from: f.offset, start: r.written, end: r.written})
	r.stream.NextFile(name)
}

func (r *run) write(text []byte) {
	current := &r.legs[len(r.legs)-1]
	if current.file.offset == 0 && bytes.HasPrefix(text, []byte(ByteOrderMark)) {
		text, current.from = text[len(ByteOrderMark):], int64(len(ByteOrderMark))
	}
	if unsent := current.file.sent - current.from; current.end == current.start && unsent > 0 {
		r.stream.SentEarlier(current.start, current.start+unsent)
	}
	_, _ = r.stream.Write(text) // never fails
	r.written += int64(len(text))
	current.end = r.written
}

func (r *run) idle(now time.Time) {
	if r != nil {
		r.stream.Idle(now)
	}
}

func (r *run) end() {
	if r != nil {
		r.stream.End()
	}
}

func (r *run) close() {
	if r != nil {
		r.stream.Close()
	}
}

// unfinished reports whether the stream is inside a line or a block.
func (r *run) unfinished() bool { return r != nil && r.stream.Parsed() < r.written }

// holding reports whether the stream has yet to hand something out.
func (r *run) holding() bool {
	if r == nil {
		return false
	}
	held, _ := r.stream.Checkpoint()
	return held < r.written
}

// unsentFrom returns the offset in f before which all has been handed out.
func (r *run) unsentFrom(f *file) int64 {
	if r != nil {
		_, unsent := r.stream.Checkpoint()
		for _, l := range r.legs {
			if l.file == f && unsent < l.end {
				return l.from + max(0, unsent-l.start)
			}
		}
	}
	return f.offset
}

// heldFrom returns the offset in f from which the stream still needs it.
func (r *run) heldFrom(f *file) (offset int64, held bool) {
	if r == nil {
		return 0, false
	}
	from, _ := r.stream.Checkpoint()
	for len(r.legs) > 1 && r.legs[0].end <= from {
		r.legs = slices.Delete(r.legs, 0, 1)
	}
	for _, l := range r.legs {
		if l.file == f && from < l.end {
			return l.from + max(0, from-l.start), true
		}
	}
	return 0, false
}

func (r *run) holds(f *file) bool {
	_, held := r.heldFrom(f)
	return held
}
