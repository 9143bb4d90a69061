package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/view"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

const detailsInPack = 128

// data is what the page's script reads. Each pack is gzipped JSON, so that the
// file is small enough for a ticket and opens before most of it is looked at.
type data struct {
	Index   []byte   `json:"index"`
	Details [][]byte `json:"details"`
}

type index struct {
	Requests      []*entry        `json:"requests"`
	Counted       kind            `json:"counted"`
	Stalls        []stall         `json:"stalls"`
	Events        []event         `json:"events"`
	Zones         []zoneChange    `json:"zones"`
	NotCompared   []attribute.Key `json:"notCompared"`
	DetailsInPack int             `json:"detailsInPack"`
}

type stall struct {
	Start float64     `json:"start"`
	End   float64     `json:"end"`
	Cause spans.Cause `json:"cause"`
	Words string      `json:"words"`
}

type event struct {
	Time  float64 `json:"time"`
	Words string  `json:"words"`
}

// A zoneChange lets the page spell times in the log's zone, not the reader's.
type zoneChange struct {
	From     float64 `json:"from"`
	OffsetMS int     `json:"offset"`
	Name     string  `json:"name"`
}

func (b *Builder) data(s *stats.Summary) (d data, err error) {
	x := index{
		Requests: append([]*entry{}, b.entries...), Counted: request, Stalls: []stall{}, Events: []event{},
		Zones: zoneChanges(s.Start, s.End), NotCompared: compare.NotCompared, DetailsInPack: detailsInPack,
	}
	if s.Requests == 0 {
		x.Counted = background
	}
	for _, e := range b.entries {
		e.Stall = s.StallOf(e.number)
	}
	for _, st := range s.Stalls {
		text := fmt.Sprintf("%s stall of %s that hit %s", st.Cause, words.Duration(st.End.Sub(st.Start)), words.Count(st.Requests, "request"))
		if st.Background > 0 {
			text += " and " + words.Count(st.Background, "background block")
		}
		if len(st.EtcdWarnings) > 0 {
			text += "; etcd logged " + view.Warnings(st.EtcdWarnings).String()
		}
		x.Stalls = append(x.Stalls, stall{epochMS(st.Start), epochMS(st.End), st.Cause, text})
	}
	for _, e := range s.Events {
		x.Events = append(x.Events, event{epochMS(e.End), view.Warnings([]stats.Warning{{What: e.Kind.Words(), Count: e.Count, Longest: stats.Length(e.Longest)}}).String()})
	}
	encoded, err := json.Marshal(x)
	if err != nil {
		return d, err
	}
	d.Index, err = pack([][]byte{encoded})
	for entries := range slices.Chunk(b.entries, detailsInPack) {
		lines := make([][]byte, len(entries))
		for i, e := range entries {
			lines[i] = e.detail
		}
		packed, packErr := pack(lines)
		d.Details, err = append(d.Details, packed), errors.Join(err, packErr)
	}
	return d, err
}

// pack compresses lines of JSON.
func pack(lines [][]byte) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(bytes.Join(lines, []byte("\n")))
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func zoneChanges(at, end time.Time) (changes []zoneChange) {
	for {
		name, offset := at.Zone()
		changes = append(changes, zoneChange{epochMS(at), 1000 * offset, name})
		_, next := at.ZoneBounds()
		if !next.After(at) || next.After(end) {
			return changes
		}
		at = next
	}
}
