package words_test

import (
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/words"
)

func TestSpelling(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range [][2]string{
		{words.Duration(999 * ms), "999ms"},
		{words.Duration(-2880 * ms), "-2.88s"},
		{words.Duration(9996 * ms), "10.0s"},
		{words.Duration(59_960 * ms), "1m00s"},
		{words.Duration(time.Hour - ms), "1h00m"},
		{words.Count(1, "block"), "1 block"},
		{words.Count(0, "block"), "0 blocks"},
		{words.Percent(0.0, 0.0), "0%"},
		{words.Percent(ms, time.Second), "<1%"},
		{words.Percent(999*ms, time.Second), ">99%"},
		{words.Percent(time.Second, time.Second), "100%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
