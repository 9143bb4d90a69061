package unwrap

import (
	"bytes"
	"regexp"
)

// An audit event at the level RequestResponse holds whole objects, and a slow
// list's can have many megabytes. All that matters comes before and after them.
var (
	bodiesBegin = regexp.MustCompile(`auditID\\*":.*?(,\\*"(?:request|response)Object\\*":)`)
	afterBodies = []byte("requestReceivedTimestamp")
)

// keptEnd is how much of an event's end is kept while its bodies pass.
const keptEnd = 256 << 10

// dropBodies makes room in a full buffer that holds an audit event, and reports
// whether it does.
func (b *buffer) dropBodies() bool {
	if b.bodiesAt == 0 {
		m := bodiesBegin.FindSubmatchIndex(b.Text[:keptEnd])
		// Several events on one line are cut apart like any other text.
		if m == nil || bytes.Contains(b.Text[:len(b.Text)-keptEnd], afterBodies) {
			return false
		}
		b.bodiesAt = m[2] + len(",")
	}
	b.Text = append(b.Text[:b.bodiesAt], b.Text[len(b.Text)-keptEnd:]...)
	return true
}

// withoutBodies joins the two ends of an event whose bodies were dropped.
func (b *buffer) withoutBodies() []byte {
	key := bytes.LastIndex(b.Text, afterBodies)
	if key < b.bodiesAt {
		return b.Text[:b.bodiesAt] // it is cut, and will be reported as such
	}
	comma := bytes.LastIndexByte(b.Text[:key], ',')
	return append(b.Text[:b.bodiesAt], b.Text[comma+1:]...)
}
