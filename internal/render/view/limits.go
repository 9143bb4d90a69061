package view

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/analysis/gate"
	"github.com/klog2otel/klog2otel/internal/render/term"
)

// Limits tells how the logs stand to each limit of a gate.
func Limits(results []gate.Result) (notes Notes) {
	for _, r := range results {
		outcome, style := "is kept", term.Plain
		switch r.Outcome {
		case gate.Exceeded:
			outcome, style = "is exceeded", term.Red
		case gate.Unknown:
			outcome, style = "cannot be judged", term.Red
		case gate.Kept:
		}
		text := slices.Concat(say("The limit "), quote(r.Limit), say(" %s: %s", outcome, r.Summary))
		if r.Worst != "" {
			text = slices.Concat(text, say(". Worst is "), quote(term.Truncate(r.Worst, 100)))
		}
		notes = append(notes, Note{append(text, say(".")...), style})
	}
	return notes
}
