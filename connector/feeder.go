package klog2otelconnector

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
)

// A feeder writes records to streams as the lines that they were parsed from.
type feeder struct {
	line, probe []byte
}

func (f *feeder) write(stream *engine.Stream, record plog.LogRecord) {
	switch body := record.Body(); {
	case body.Type() == pcommon.ValueTypeStr:
		f.line = append(f.line[:0], body.Str()...)
	case body.Type() == pcommon.ValueTypeBytes:
		f.line = body.Bytes().AsRaw()
	case f.wants(stream, body):
		f.line = f.line[:0]
		f.spell(stream, body)
	default:
		return
	}
	// Not the observed time: a late reading would pass for another zone.
	var stamp time.Time
	if record.Timestamp() != 0 {
		stamp = record.Timestamp().AsTime()
	}
	if n := len(f.line); n == 0 || f.line[n-1] != '\n' {
		f.line = append(f.line, '\n')
	}
	stream.WriteLine(f.line, stamp)
}

// wants saves spelling the many parsed bodies that hold no block.
func (f *feeder) wants(stream *engine.Stream, v pcommon.Value) bool {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		f.probe = append(f.probe[:0], v.Str()...)
		return stream.Wants(f.probe)
	case pcommon.ValueTypeMap:
		for _, inner := range v.Map().All() {
			if f.wants(stream, inner) {
				return true
			}
		}
	case pcommon.ValueTypeSlice:
		for _, inner := range v.Slice().All() {
			if f.wants(stream, inner) {
				return true
			}
		}
	}
	return false
}

// spell appends v to the line as JSON. Parsing has lost the order of the keys,
// so it restores klog's: the time, the message, and then the fields.
func (f *feeder) spell(stream *engine.Stream, v pcommon.Value) {
	if v.Type() != pcommon.ValueTypeMap {
		text, _ := json.Marshal(v.AsRaw()) // fails only for NaN and infinity, which no stage reads
		f.line = append(f.line, text...)
		return
	}
	type member struct {
		rank  int
		key   string
		value pcommon.Value
	}
	var members []member
	for key, inner := range v.Map().All() {
		rank := 2
		if key == "ts" {
			rank = 0
		} else if f.wants(stream, inner) {
			rank = 1
		}
		members = append(members, member{rank, key, inner})
	}
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.key, b.key))
	})
	f.line = append(f.line, '{')
	for i, m := range members {
		if i > 0 {
			f.line = append(f.line, ',')
		}
		key, _ := json.Marshal(m.key) // a string always marshals
		f.line = append(append(f.line, key...), ':')
		f.spell(stream, m.value)
	}
	f.line = append(f.line, '}')
}
