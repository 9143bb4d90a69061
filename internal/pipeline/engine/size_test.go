package engine_test

import (
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestSizeIsZeroOnlyIfNothingIsHeld(t *testing.T) {
	for _, name := range []string{"captures/v1.21/kube-apiserver.log", "forms/cri-partial-lines.log", "forms/eks-filter-log-events.json", "cases/error-with-newlines.log"} {
		stream, written := open(map[trace.SpanID]bool{}), int64(0)
		for line := range strings.Lines(testlog.Read(t, testlog.Path(name))) {
			_, _ = stream.Write([]byte(line))
			written += int64(len(line))
			if strings.HasSuffix(line, "\n") && (stream.Size() == 0) != (stream.Held() == written) {
				t.Fatalf("%s: Size is %d, and Held is %d of %d", name, stream.Size(), stream.Held(), written)
			}
		}
		if stream.Close(); stream.Size() != 0 {
			t.Errorf("%s: Size is %d after Close", name, stream.Size())
		}
	}
}
