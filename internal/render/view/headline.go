package view

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// Headline returns the sentence that opens a summary, then those that qualify it.
func Headline(s *stats.Summary) Notes {
	if s.Count() == 0 {
		return append(Notes{{say("No slow requests."), term.Bold}}, leftOut(s)...)
	}
	opening := say("%s in %s: ", words.Count(s.Count(), "slow "+noun(s)), stats.Length(s.End.Sub(s.Start)))
	notes := Notes{
		{slices.Concat(opening, blame(s), say(".")), term.Bold},
		{slices.Concat(say("%s. ", Period(s.Start, s.End)), stalled(s)), term.Plain},
	}
	if len(s.FailedLeases) > 0 {
		notes = append(notes, Note{slices.Concat(
			say("%s failed, which is why controllers restart: ", words.Count(total(s.FailedLeases), "leader-election request")),
			counted(s.FailedLeases, 4), say(".")), term.Red})
	}
	if len(s.EtcdWarnings) > 0 {
		notes = append(notes, Note{Text: slices.Concat(say("In that time etcd logged "), Warnings(s.EtcdWarnings), say("."))})
	}
	return append(notes, leftOut(s)...)
}

func noun(s *stats.Summary) string {
	if s.Requests == 0 {
		return "background block"
	}
	return "request"
}

// blame names causes until they cover three quarters of the time.
func blame(s *stats.Summary) Text {
	their := "their"
	if s.Count() == 1 {
		their = "its"
	}
	var named []spans.Cause
	covered := stats.Length(0)
	for _, cause := range s.Causes() {
		if covered >= 0.75*s.Total || len(named) == 3 {
			break
		}
		if covered += s.ByCause[cause]; cause != spans.Unknown {
			named = append(named, cause)
		}
	}
	unknown := words.Percent(s.ByCause[spans.Unknown], s.Total)
	if len(named) == 0 {
		return say("the log names no cause for %s of %s time", unknown, their)
	}
	text := list(named, len(named), func(cause spans.Cause) Text {
		if cause == named[0] {
			return say("%s took %s of %s time", subject(cause), words.Percent(s.ByCause[cause], s.Total), their)
		}
		return say("%s %s", subject(cause), words.Percent(s.ByCause[cause], s.Total))
	})
	if s.ByCause[spans.Unknown] >= s.Total/4 {
		text = append(text, say("; %s is unexplained", unknown)...)
	}
	return text
}

// subject returns a cause as the subject of a sentence.
func subject(cause spans.Cause) string {
	switch cause {
	case spans.Webhook:
		return "webhooks"
	case spans.Response:
		return "sending responses"
	case spans.RequestBody:
		return "receiving request bodies"
	case spans.Cache:
		return "the watch cache"
	case spans.Queue:
		return "queueing"
	case spans.CPU:
		return "CPU"
	default:
		return string(cause)
	}
}

func stalled(s *stats.Summary) Text {
	text := say("No stalls")
	if len(s.Stalls) > 0 {
		hit, length := 0, stats.Length(0)
		for _, e := range s.Episodes {
			hit, length = hit+hits(s, e), length+e.Stalled
		}
		text = say("%s, %s in all, hit %d of them", words.Count(len(s.Stalls), "stall"), length, hit)
	}
	if s.Errors > 0 {
		return append(text, say("; %d failed.", s.Errors)...)
	}
	return append(text, say(".")...)
}

func hits(s *stats.Summary, e stats.Episode) int {
	if s.Requests == 0 {
		return e.Background
	}
	return e.Requests
}

func leftOut(s *stats.Summary) Notes {
	var kinds []Text
	if s.Requests > 0 && s.Background > 0 {
		kinds = append(kinds, say("%s", words.Count(s.Background, "background block")))
	}
	if s.LongRunning > 0 {
		kinds = append(kinds, say("%s", words.Count(s.LongRunning, "long-running request")))
	}
	if kinds == nil {
		return nil
	}
	return Notes{{slices.Concat(say("Not counted: "), list(kinds, 2, func(t Text) Text { return t }), say(".")), term.Dim}}
}

// Period spells the time from start to end, with the date once if it can.
func Period(start, end time.Time) string {
	if sameDay(start, end) {
		return start.Format(time.DateTime) + " to " + end.Format("15:04:05 MST")
	}
	return start.Format(time.DateTime) + " to " + end.Format(time.DateTime+" MST")
}

func sameDay(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }

func total(counts []stats.Count) (n int) {
	for _, c := range counts {
		n += c.Requests
	}
	return n
}

func counted(counts []stats.Count, most int) Text {
	return list(counts, most, func(c stats.Count) Text {
		name := quote(term.Truncate(c.Name, 64))
		if c.Requests == 1 {
			return name
		}
		return append(name, say(" ×%d", c.Requests)...)
	})
}

// Warnings spells what etcd logged.
func Warnings(warnings []stats.Warning) Text {
	return list(warnings, len(warnings), func(w stats.Warning) Text {
		switch {
		case w.Count == 1 && w.Longest == 0:
			return say("%s", w.What)
		case w.Count == 1:
			return say("%s (%s)", w.What, w.Longest)
		case w.Longest == 0:
			return say("%s ×%d", w.What, w.Count)
		}
		return say("%s ×%d (up to %s)", w.What, w.Count, w.Longest)
	})
}
