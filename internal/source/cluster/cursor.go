package cluster

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

// A cursor is how far one container's log has been read.
//
// The API resumes a log only at a whole second, and many lines can share a stamp.
// So a cursor counts the lines that it has passed in its last second, and skips as
// many when they come again.
type cursor struct {
	since  time.Time // where to begin; zero for the start
	first  time.Time // the first stamp passed since this was last cleared
	newest time.Time // the latest stamp passed
	recent int       // lines passed in the second of newest
	lines  int       // all lines passed

	// adrift is set when a stream ends, and cleared when one repeats a known line.
	// A new line that comes before then follows a gap of unknown size.
	adrift bool
	onGap  func(from, to time.Time)
}

// from returns the time at which the next stream should begin.
func (c *cursor) from() time.Time {
	if c.lines == 0 {
		return c.since
	}
	return c.newest.Truncate(time.Second)
}

// copyNew writes the whole lines of a stream that have not been passed yet. It
// returns what followed the last of them, which may be the start of a cut line.
func (c *cursor) copyNew(w io.Writer, stream io.Reader) (rest []byte, err error) {
	in, out := bufio.NewReaderSize(stream, 64<<10), bufio.NewWriterSize(w, 64<<10)
	var complaint []byte
	for repeats := c.recent; ; {
		line, readErr := in.ReadBytes('\n')
		stamp, _ := stampOf(line)
		switch {
		case isComplaint(line):
			complaint = line
		case readErr != nil:
			rest = line
		case repeats > 0 && !stamp.After(c.newest):
			repeats--
			c.adrift = false
		default:
			repeats = 0
			c.pass(stamp)
			_, _ = out.Write(line) // Flush returns the error
		}
		// A line must not wait here while the next one is awaited.
		if waiting, _ := in.Peek(in.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			if err := out.Flush(); err != nil {
				return nil, lastingError{err}
			}
		}
		switch {
		case readErr == nil:
		case !errors.Is(readErr, io.EOF):
			return nil, readErr
		case complaint != nil:
			return nil, kubeletError(complaint)
		default:
			return rest, nil
		}
	}
}

func (c *cursor) pass(stamp time.Time) {
	if c.adrift && c.lines > 0 {
		c.onGap(c.newest, stamp)
	}
	c.adrift = false
	if c.lines++; c.first.IsZero() {
		c.first = stamp
	}
	// Standard output and standard error are stamped apart, so stamps can step back.
	switch second := c.newest.Truncate(time.Second); {
	case stamp.Truncate(time.Second).After(second):
		c.recent = 1
	case !stamp.Before(second):
		c.recent++
	}
	if stamp.After(c.newest) {
		c.newest = stamp
	}
}

func stampOf(line []byte) (stamp time.Time, ok bool) {
	word, _, _ := bytes.Cut(line[:min(len(line), len(time.RFC3339Nano)+1)], []byte(" "))
	stamp, err := time.Parse(time.RFC3339, string(word))
	return stamp, err == nil
}

// isComplaint tells the kubelet's own words from a line, which begins with a year.
// The kubelet has sent 200 by the time that it fails, so it writes the error there.
func isComplaint(text []byte) bool { return len(text) > 0 && (text[0] < '0' || text[0] > '9') }

func kubeletError(text []byte) error {
	const longest = 200
	return lastingError{fmt.Errorf("the kubelet says: %s", bytes.TrimSpace(text[:min(len(text), longest)]))}
}
