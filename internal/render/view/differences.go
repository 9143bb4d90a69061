package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// differences opens a comparison of logs: the verdict, what is new and what is gone,
// and then each figure that changed, the worse first.
func differences(logs *compare.Logs) Notes {
	changed := slices.Concat(countChanges(logs), trafficChange(logs.Traffic), slowChange(logs))
	slices.SortStableFunc(changed, func(a, b Note) int { return alarmFirst(a) - alarmFirst(b) })
	notes := slices.Concat(onlyFindings("New", logs.New, term.Red), onlyFindings("Gone", logs.Gone, term.Plain),
		changed)

	verdict := "No regression."
	switch {
	case logs.Regression:
		verdict = "There is a regression."
	case len(notes) > 0:
	case logs.Tested == 0 && (logs.Before.Sent == 0 || logs.After.Sent == 0):
		verdict = "Too few requests to tell whether anything changed."
	default:
		verdict = "No significant change."
	}
	return slices.Concat(Notes{{say("%s", verdict), term.Bold}}, notes, limitsOfComparison(logs))
}

func alarmFirst(n Note) int {
	if n.IsAlarm() {
		return 0
	}
	return 1
}

func noteOf(v compare.Verdict, text Text) Notes {
	switch {
	case v.IsWorse():
		return Notes{{text, term.Red}}
	case v.IsBetter():
		return Notes{{Text: text}}
	}
	return nil
}

func onlyFindings(label string, found []compare.Finding, style term.Style) (notes Notes) {
	const most = 5
	for _, f := range first(found, most) {
		n := Note{slices.Concat(say("%s: %s. ", label, f.Kind), quote(f.Summary)), style}
		if !f.Matters {
			n = Note{append(n.Text, say(" It is too rare to count.")...), term.Plain}
		}
		notes = append(notes, n)
	}
	if len(found) > most {
		notes = append(notes, Note{Text: say("%s: %s.", label, words.Count(len(found)-most, "more finding"))})
	}
	return notes
}

func compared(logs *compare.Logs) string {
	if logs.OfBackground {
		return "background blocks"
	}
	return "requests"
}

func countChanges(logs *compare.Logs) Notes {
	before, after := logs.Before, logs.After
	counts := func(what string, v compare.Verdict, was, is int) Notes {
		if before.Sent > 0 && after.Sent > 0 {
			return noteOf(v, say("%s %s: %d of %d before, %d of %d after.", what, v, was, before.Sent, is, after.Sent))
		}
		return noteOf(v, say("%s %s: %d before, %d after.", what, v, was, is))
	}
	stall := func(e compare.Extent) string {
		if e.Stalls == 0 {
			return "none"
		}
		return e.LongestStall.String()
	}
	what := compared(logs)
	return slices.Concat(
		counts(strings.ToUpper(what[:1])+what[1:]+" failed", logs.Errors, before.Errors, after.Errors),
		noteOf(logs.FailedLeases, say("Leader-election requests failed %s: %d before, %d after.",
			logs.FailedLeases, before.FailedLeases, after.FailedLeases)),
		noteOf(logs.LongestStall, say("The longest stall is %s: %s before, %s after.",
			logs.LongestStall, stall(before), stall(after))),
		counts("Slow "+what+" came", logs.Frequency, before.Requests, after.Requests),
	)
}

func trafficChange(t *compare.Traffic) Notes {
	s, changed := t.Lead()
	if !changed {
		return nil
	}
	name := say("All traffic")
	if s.Operation != "" {
		name = operationName(s.Operation, s.Group)
	}
	if s.Figure == compare.Failures {
		return noteOf(s.Verdict, append(name, say(" failed %s: %d of %d before, %d of %d after.",
			s.Verdict, s.Before.Errors, s.Before.Requests, s.After.Errors, s.After.Requests)...))
	}
	return noteOf(s.Verdict, append(name, say(" is %s: its %s went from %s to %s.",
		s.Verdict, figureName(s.Figure), s.Figure.Of(s.Before), s.Figure.Of(s.After))...))
}

func figureName(f compare.Figure) string {
	if f == compare.Median {
		return "median"
	}
	return string(f)
}

func slowChange(logs *compare.Logs) Notes {
	c, whole, found := logs.Conclusion()
	if !found {
		return nil
	}
	text := quote(c.Operation)
	switch {
	case c.Verdict == compare.MoreOften || c.Verdict == compare.LessOften:
		before := words.Count(whole.BeforeCount, "time")
		text = append(text, say(" was slow %s: %s before, %d after", c.Verdict, before, whole.AfterCount)...)
	case logs.Traffic != nil:
		text = append(text, say(", when slow, went from %s to %s", whole.Before, whole.After)...)
	default:
		text = append(text, say(" went from %s to %s", whole.Before, whole.After)...)
	}
	if c != whole && (c.Verdict == compare.Slower || c.Verdict == compare.Faster) {
		text = slices.Concat(text, say(": "), withCause(c.Span, c.Sense),
			say(" is %s, and explains %s", c.Verdict, signed(c.Explained)))
	} else if whole.Cause != "" && whole.Cause != spans.Unknown {
		text = append(text, say("; the main cause is %s", whole.Cause)...)
	}
	return noteOf(c.Verdict, append(text, say(".")...))
}

// limitsOfComparison says why all traffic is not compared, where a side has it.
func limitsOfComparison(logs *compare.Logs) Notes {
	before, after := logs.Before.Load, logs.After.Load
	var text Text
	switch either := cmp.Or(before, after); {
	case either == nil || logs.Traffic != nil && before.Source == after.Source:
		return nil
	case logs.Traffic != nil:
		text = say("Before is from %s and After from %s. An audit policy can leave requests out.",
			sourceOf(before.Source), sourceOf(after.Source))
	case before == nil || after == nil:
		text = say("Only one side has all traffic, and so shows quick failures. Rates are for each minute.")
	case len(before.CannotApply)+len(after.CannotApply) > 0:
		parts := slices.MaxFunc([][]string{before.CannotApply, after.CannotApply},
			func(a, b []string) int { return len(a) - len(b) })
		text = slices.Concat(say("All traffic is not compared, since quick requests cannot be chosen by "),
			list(parts, len(parts), quote), say("."))
	default:
		text = say("All traffic is not compared, since one side has none that passes the filters.")
	}
	return Notes{{text, term.Dim}}
}

// Incomparable says why there is no comparison. It takes the words that say where each
// side is, such as "in a.log", and is not yet safe to print.
func Incomparable(logs *compare.Logs, before, after string) string {
	var lines []string
	for i, e := range [...]compare.Extent{logs.Before, logs.After} {
		where, other := [...]string{before, after}[i], [...]compare.Extent{logs.After, logs.Before}[i]
		var line string
		switch e.Lack {
		case compare.NoLack:
			continue
		case compare.UnknownKey:
			line = fmt.Sprintf("no request %s has a key that --where names", where)
		case compare.NoRequest:
			line = "no request " + where
		case compare.NoProof:
			line = "no slow request " + where
		}
		if other.Lack == compare.NoLack {
			line += "; the others are from " + Period(other.From, other.To)
		}
		lines = append(lines, "nothing to compare: "+line)
	}
	if logs.Before.Lack == compare.NoProof || logs.After.Lack == compare.NoProof {
		lines = append(lines,
			`only an audit log or "HTTP" lines (-v=3) can prove that there was traffic, and none was slow`)
	}
	return strings.Join(lines, "\n")
}
