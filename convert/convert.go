// Package convert reads the Trace[…] blocks in a Kubernetes log as traces.
//
// The log may be of any generation, plain or wrapped by a container runtime,
// the journal or a log service, in UTF-8 or in UTF-16 with a byte order mark.
// Memory does not grow with its length.
package convert

import (
	"io"
	"iter"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/spans"
)

// Options say how a log is read. The zero value is ready to use. The struct may
// gain fields, so name them in literals.
type Options struct {
	// Path names the log in traces and warnings. If it is one of the kubelet's,
	// it also gives the pod and the container.
	Path string

	// Location is the zone of the log's times. If it is nil, a wrapper's stamp
	// may reveal the zone, and otherwise it is UTC.
	Location *time.Location

	// Resource is added to every span's, and wins over what the log says.
	Resource []attribute.KeyValue

	// KeepText fills each trace's Text.
	KeepText bool

	// Warn, if not nil, is told of each damaged block.
	Warn func(Warning)
}

// A Warning says that a block was skipped or is incomplete. The rest of the log
// is unharmed.
type Warning struct {
	File  string
	Line  int
	Cause string // for people: the wording may change
}

// Traces yields the traces in the log r, roughly in the order that they ended.
// If reading fails, it yields what came before and then the error.
//
// A trace waits for the next few lines, which may belong to it, so the last of
// them appear only when r ends.
func Traces(r io.Reader, options Options) iter.Seq2[*spans.Trace, error] {
	return func(yield func(*spans.Trace, error) bool) {
		wanted := true
		e := &engine.Engine{
			Batch: true,
			Trace: func(t *spans.Trace) { wanted = wanted && yield(t, nil) },
			Warn: func(w engine.Warning) {
				if wanted && options.Warn != nil {
					options.Warn(Warning(w))
				}
			},
		}
		stream := e.Open(engine.Options{Location: options.Location, Resource: options.Resource, KeepText: options.KeepText})
		stream.NextFile(options.Path)

		text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
		buffer := make([]byte, 32<<10)
		var err error
		for wanted && err == nil {
			var n int
			n, err = text.Read(buffer)
			_, _ = stream.Write(buffer[:n])
		}
		stream.Close()
		e.Close()
		if wanted && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
			yield(nil, err)
		}
	}
}
