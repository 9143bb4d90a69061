package main

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// An extent is what links need to know of the traces sent.
type extent struct {
	slowest    stats.SlowestTraces
	start, end time.Time
}

func (e *extent) add(t *spans.Trace) {
	e.slowest.N = 1
	e.slowest.Add(t)
	if e.start.IsZero() || t.Root.Start.Before(e.start) {
		e.start = t.Root.Start
	}
	if t.Root.End.After(e.end) {
		e.end = t.Root.End
	}
}

// printLinks gives the search its own time range: Jaeger's default is the last hour.
func (e *extent) printLinks(w io.Writer, ui string) {
	const (
		jaegerMaxResults = "1500"
		tempoSlack       = 2 * time.Minute
	)
	slowest := e.slowest.All()[0]
	service, _ := slowest.Root.Resource.Value("service.name")
	query := url.Values{
		"service": {service.AsString()}, "lookback": {"custom"}, "limit": {jaegerMaxResults},
		"start": {strconv.FormatInt(e.start.Truncate(time.Minute).UnixMicro(), 10)},
		"end":   {strconv.FormatInt(e.end.Truncate(time.Minute).Add(time.Minute).UnixMicro(), 10)},
	}
	fmt.Fprintf(w, "Slowest (%s, %s): %s/trace/%s\n",
		term.Safe(slowest.Root.Name), words.Duration(slowest.Duration()), ui, slowest.ID)
	fmt.Fprintf(w, "Search: %s/search?%s\n", ui, query.Encode())
	if time.Since(e.end).Abs() > tempoSlack {
		fmt.Fprintln(w, "Tempo finds a log this old by id, but not by search: to search it there, add --shift now.")
	}
}
