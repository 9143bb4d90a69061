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
		return slices.Concat(Notes{{nothingSlow(s), term.Bold}}, failedAtOnce(s), leftOut(s))
	}
	opening := say("%s in %s", words.Count(s.Count(), "slow "+noun(s)), stats.Length(s.End.Sub(s.Start)))
	about := append(say(": "), blame(s)...)
	if s.OfEtcd() {
		about = say(", from the log of %s", subject(s, spans.Etcd))
	}
	notes := Notes{
		{slices.Concat(opening, about, say(".")), term.Bold},
		{slices.Concat(say("%s. ", Period(s.Start, s.End)), stalled(s)), term.Plain},
	}
	if b := s.Blame(); b.MuchIsUnknown && !s.OfBackground() {
		notes = append(notes, Note{Text: whatWouldExplain(s, b)})
	}
	notes = append(notes, failedAtOnce(s)...)
	if len(s.FailedLeases) > 0 {
		failed := words.Count(total(s.FailedLeases), "leader-election request")
		notes = append(notes, Note{slices.Concat(
			say("%s failed: ", failed), counted(s.FailedLeases, 4),
			say(". A controller that cannot renew its lease in time restarts.")), term.Red})
	}
	if len(s.Unreachable) > 0 {
		unreached := slices.Concat(counted(s.Unreachable, 4), say(" could not be reached."))
		notes = append(notes, Note{unreached, term.Red})
	}
	if len(s.EtcdWarnings) > 0 {
		logged := slices.Concat(say("In that time etcd logged "), Warnings(s.EtcdWarnings), say("."))
		notes = append(notes, Note{Text: logged})
	}
	return append(notes, leftOut(s)...)
}

// nothingSlow gives an all-clear only where the logs would have shown a slow request.
func nothingSlow(s *stats.Summary) Text {
	switch {
	case s.Unchosen > 0:
		return say("No slow requests match the filters.")
	case s.SeesAllRequests:
		return say("No slow requests.")
	}
	return say("These logs time no request, so they cannot show whether any was slow.")
}

func failedAtOnce(s *stats.Summary) Notes {
	if s.QuickFailures == 0 {
		return nil
	}
	failed := words.Count(s.QuickFailures, "quick request")
	return Notes{{say("%s failed at once, on the server's side.", failed), term.Red}}
}

func whatWouldExplain(s *stats.Summary, b stats.Blame) Text {
	switch {
	case b.LacksBlocks:
		return say("No figure measures a write to etcd, and older releases measure less. etcd's log, or the " +
			"API server's with --vmodule=trace=2 or -v=3, would explain more.")
	case s.SeesAllRequests:
		return say("etcd's log, or the API server's with -v=4, would explain more.")
	}
	return say("An audit log or etcd's log would explain more.")
}

func noun(s *stats.Summary) string {
	if s.OfEtcd() {
		return "database call"
	}
	if s.OfBackground() {
		return "background block"
	}
	return "request"
}

func blame(s *stats.Summary) Text {
	their := "their"
	if s.Count() == 1 {
		their = "its"
	}
	b := s.Blame()
	named := b.Named
	unknown := words.Percent(s.ByCause[spans.Unknown], s.Total)
	if len(named) == 0 || b.UnknownLeads {
		text := say("the log names no cause for %s of %s time", unknown, their)
		if len(named) > 0 {
			shares := list(named, len(named), func(cause spans.Cause) Text {
				return say("%s for %s", words.Percent(s.ByCause[cause], s.Total), subject(s, cause))
			})
			text = slices.Concat(text, say("; it shows at least "), shares)
		}
		return text
	}
	text := list(named, len(named), func(cause spans.Cause) Text {
		if cause == named[0] {
			return say("%s took %s of %s time", subject(s, cause), words.Percent(s.ByCause[cause], s.Total), their)
		}
		return say("%s %s", subject(s, cause), words.Percent(s.ByCause[cause], s.Total))
	})
	if b.MuchIsUnknown {
		text = append(text, say("; %s is unexplained", unknown)...)
	}
	return text
}

// subject returns a cause as the subject of a sentence.
func subject(s *stats.Summary, cause spans.Cause) string {
	switch cause {
	case spans.Etcd:
		if s.IsKine() {
			return "kine's SQL database"
		}
		return "etcd"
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
	case spans.Aggregated:
		return "aggregated API servers"
	case spans.Conflict:
		return "write conflicts"
	case spans.APIServer:
		return "waiting for the API server"
	case spans.EventHandlers:
		return "slow event handlers"
	case spans.Volume:
		return "measuring volumes"
	case spans.CPU:
		return "CPU"
	default:
		return string(cause)
	}
}

func stalled(s *stats.Summary) Text {
	text := say("No stalls")
	if len(s.Stalls) > 0 {
		hit, length := s.Stalled()
		text = say("%s, %s in all, hit %d of them", words.Count(len(s.Stalls), "stall"), length, hit)
	}
	if s.Errors > 0 {
		text = append(text, say("; %d failed", s.Errors)...)
	}
	if s.FailedOpen > 0 {
		text = append(text, say("; %d went on after a webhook failed open", s.FailedOpen)...)
	}
	return append(text, say(".")...)
}

func leftOut(s *stats.Summary) Notes {
	var kinds []Text
	if s.Requests > 0 && s.Background > 0 {
		kinds = append(kinds, say("%s", words.Count(s.Background, "background block")))
	}
	if s.EtcdCalls > 0 && !s.OfEtcd() {
		kinds = append(kinds, say("%s of no known request", words.Count(s.EtcdCalls, "database call")))
	}
	if s.LongRunning > 0 {
		kinds = append(kinds, say("%s", words.Count(s.LongRunning, "long-running request")))
	}
	if kinds == nil {
		return nil
	}
	both := list(kinds, len(kinds), func(t Text) Text { return t })
	return Notes{{slices.Concat(say("Not counted: "), both, say(".")), term.Dim}}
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
		return say("%s", words.Repeated(w.What, w.Count, w.Longest.Duration()))
	})
}
