package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/analysis/layout"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// An entry is what the table and the timeline know of a request. page/data.js
// has the same types. All text passes term.Safe, which also copies it.
type entry struct {
	Key      trace.SpanID `json:"key"`
	ID       string       `json:"id"`
	Name     string       `json:"name"`
	Kind     kind         `json:"kind"`
	Start    float64      `json:"start"`
	Duration stats.Length `json:"ms"`
	Cause    spans.Cause  `json:"cause"`
	Stall    int          `json:"stall"`
	Client   string       `json:"client"`
	Object   string       `json:"object"`
	User     string       `json:"user,omitempty"`
	Error    string       `json:"error,omitempty"`
	Webhooks []string     `json:"webhooks,omitempty"`

	number int // in the statistics
	detail []byte
}

// epochMS is how JavaScript counts time.
func epochMS(t time.Time) float64 { return float64(t.UnixMicro()) / 1000 }

func (e *entry) describe(t *spans.Trace) {
	const mostColumns = 300 // the detail has all
	brief := func(text string) string { return term.Truncate(term.Safe(text), mostColumns) }
	text := func(key attribute.Key) string { return t.Root.Attribute(key).AsString() }
	r := stats.RequestOf(t)
	e.Key, e.ID, e.Name, e.Start, e.Cause = r.Root, brief(kube.IDOf(t)), brief(r.Name), epochMS(r.Start), r.Cause
	e.Client, e.User, e.Error = brief(r.Client), brief(text(spans.KeyUser)), brief(t.Root.Error)
	e.Object = brief(cmp.Or(text(spans.KeyPath), text(spans.KeyEtcdKey), text("name")))
	for span := range t.All() {
		if name := brief(span.Attribute(spans.KeyWebhook).AsString()); name != "" && !slices.Contains(e.Webhooks, name) {
			e.Webhooks = append(e.Webhooks, name)
		}
	}
}

// A detail is unpacked only when its request is opened.
type detail struct {
	Rows   []row   `json:"rows"` // the whole request first
	Shares []share `json:"shares"`
	Parts  []part  `json:"parts"`
	Source string  `json:"source"`
	Text   string  `json:"text"`
}

type row struct {
	Name       string            `json:"name"`
	Depth      int               `json:"depth"`
	From       stats.Length      `json:"from"`
	Length     stats.Length      `json:"ms"`
	Cause      spans.Cause       `json:"cause"`
	IsGap      bool              `json:"gap,omitempty"`
	IsBound    bool              `json:"bound,omitempty"`
	Note       string            `json:"note,omitempty"`
	Error      string            `json:"error,omitempty"`
	Attributes map[string]string `json:"attributes"`
}

type share struct {
	Cause   spans.Cause  `json:"cause"`
	Length  stats.Length `json:"ms"`
	Percent string       `json:"percent"`
}

type part struct {
	Name string       `json:"name"`
	Own  stats.Length `json:"own"`
}

func detailOf(t *spans.Trace) detail {
	d := detail{Source: term.Safe(fmt.Sprintf("%s:%d", t.File, t.Line)), Shares: []share{}}
	d.Rows = []row{rowOf(layout.Row{Span: t.Root, Depth: -1, Name: t.Root.Name, To: t.Duration(), Cause: stats.CauseOf(t)})}
	for _, r := range layout.Rows(t) {
		d.Rows = append(d.Rows, rowOf(r))
	}
	for _, s := range t.Causes {
		if s.Duration >= t.Duration()/200 {
			d.Shares = append(d.Shares, share{s.Cause, stats.Length(s.Duration), words.Percent(s.Duration, t.Duration())})
		}
	}
	for _, p := range compare.Parts(t) {
		d.Parts = append(d.Parts, part{term.Safe(p.Name), p.Own})
	}
	lines := strings.Split(strings.TrimRight(t.Text, "\n"), "\n")
	for i := range lines {
		lines[i] = term.Safe(lines[i])
	}
	d.Text = strings.Join(lines, "\n")
	return d
}

func rowOf(r layout.Row) row {
	out := row{
		Name: term.Safe(r.Name), Depth: r.Depth + 1, From: stats.Length(r.From), Length: stats.Length(r.To - r.From),
		Cause: r.Cause, IsGap: r.Span == nil, IsBound: r.IsBound, Note: r.Note, Attributes: map[string]string{},
	}
	if r.Span == nil {
		return out
	}
	out.Error = term.Safe(r.Span.Error)
	attributes := r.Span.Attributes
	if out.Depth == 0 {
		attributes = slices.Concat(r.Span.Resource.ToSlice(), attributes)
	}
	for _, kv := range attributes {
		out.Attributes[term.Safe(string(kv.Key))] = term.Safe(kv.Value.String())
	}
	return out
}
