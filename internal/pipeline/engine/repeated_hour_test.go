package engine_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestTheHourThatRepeats(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	stamped := strings.SplitAfter(testlog.Read(t, testlog.Path("failing/autumn-hour.log")), " END\n")
	stamp := regexp.MustCompile(`(?m)^\S+ stderr F `)
	for name, c := range map[string]struct {
		blocks     []int
		keepStamps bool
		want       string
		warns      bool
	}{
		"stamps decide":           {[]int{0, 1, 2, 3, 4}, true, "00:30 00:59 01:30 02:30 23:50", false},
		"in any order":            {[]int{3, 1}, true, "00:30 01:30", false},
		"the order decides":       {[]int{0, 1, 2, 3, 4}, false, "00:30 00:59 01:30 02:30 23:50", false},
		"nothing decides":         {[]int{0, 3, 4}, false, "00:30 02:30 23:50", true},
		"the log ends in doubt":   {[]int{0, 1}, false, "00:30 23:50", true},
		"the log is newest first": {[]int{4, 3}, false, "01:30 02:30", true},
		"no block is in the hour": {[]int{0, 4}, false, "02:30 23:50", false},
	} {
		var log string
		for _, i := range c.blocks {
			log += stamped[i]
		}
		if !c.keepStamps {
			log = stamp.ReplaceAllString(log, "")
		}
		var starts, warnings []string
		options := convert.Options{Location: berlin, Warn: func(w convert.Warning) {
			warnings = append(warnings, w.Cause)
		}}
		for trace, err := range convert.Traces(strings.NewReader(log), options) {
			if err != nil {
				t.Fatal(err)
			}
			starts = append(starts, trace.Root.Start.UTC().Format("15:04"))
		}
		slices.Sort(starts)
		warned := len(warnings) == 1 && strings.Contains(warnings[0], "the clocks went back")
		if got := strings.Join(starts, " "); got != c.want || warned != c.warns || !warned && warnings != nil {
			t.Errorf("%s: %s with %q, want %s", name, got, warnings, c.want)
		}
	}
}
