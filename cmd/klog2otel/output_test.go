package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestAFailedRunLeavesTheEarlierOutput(t *testing.T) {
	for _, command := range []string{"convert", "report"} {
		out := writeTemp(t, "out", []byte("earlier"))
		klog2otel(t, "", command, "no-such.log", "-o", out).expect(t, 1, "no such file")
		klog2otel(t, "", command, cleanLog, "no-such.log", "-o", out).expect(t, 1, "no such file.*left as it was")

		ctx, interrupt := context.WithCancel(t.Context())
		stdin, pipe := io.Pipe()
		log := strings.Repeat(testlog.Read(t, cleanLog), 30) // more than one read takes
		go func() {
			_, _ = io.WriteString(pipe, log)
			interrupt()
		}()
		code := runInTest(ctx, []string{command, "-o", out}, stdin, io.Discard, io.Discard)
		_ = pipe.Close()

		entries, _ := os.ReadDir(filepath.Dir(out))
		if got := testlog.Read(t, out); got != "earlier" || len(entries) != 1 || code != 1 {
			t.Errorf("%s exits %d, and leaves %v with %.50q", command, code, entries, got)
		}

		klog2otel(t, "", command, cleanLog, "-o", out).expect(t, 0, "31 traces")
		klog2otel(t, "", command, cleanLog, "no-such.log", "-o", out+"2").expect(t, 1, "no such file")
		if whole, part := testlog.Read(t, out), testlog.Read(t, out+"2"); len(whole) < 1000 || len(part) < 1000 {
			t.Errorf("%s wrote %d bytes over the earlier output, and %d to a new file", command, len(whole), len(part))
		}
	}
}
