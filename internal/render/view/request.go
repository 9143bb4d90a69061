package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/render/waterfall"
	"github.com/klog2otel/klog2otel/spans"
)

// RequestHeadline says how a request ended, and after how long.
func RequestHeadline(t *spans.Trace) Text {
	outcome := " took %s"
	if t.Failed() {
		outcome = " failed after %s"
	} else if stats.FailedOpen(t) {
		outcome = " took %s, and a webhook failed open"
	}
	return append(quote(t.Root.Name), say(outcome, stats.Length(t.Duration()))...)
}

// RequestMarkdown tells one request for a ticket: its headline, its waterfall,
// and where the log has it.
func RequestMarkdown(t *spans.Trace, zone *time.Location) string {
	const width = 100
	drawn := waterfall.Draw(t, term.Screen{Width: width}, zone)
	fence := "```"
	for strings.Contains(drawn, fence) { // so that no text from the log can close it
		fence += "`"
	}
	source := slices.Concat(say("From "), quote(fmt.Sprintf("%s:%d", t.File, t.Line)), say("."))
	return Notes{{RequestHeadline(t), term.Bold}}.markdown() +
		"\n" + fence + "text\n" + drawn + fence + "\n\n" + Notes{{Text: source}}.markdown()
}
