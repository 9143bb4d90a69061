// Package exporter sends traces to an OTLP receiver, writes them as OTLP/JSON,
// or hands them to any exporter of the OpenTelemetry SDK.
//
// Each function takes what convert.Traces yields, and works in batches of at
// most 256 KiB. If the sequence yields an error, the traces before it still go
// out, and the error is returned. A trace must not change once it is yielded.
package exporter

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/klog2otel/klog2otel/internal/otlp"
	"github.com/klog2otel/klog2otel/internal/otlp/deliver"
	"github.com/klog2otel/klog2otel/spans"
)

// Config says where [Send] sends. Whatever is left empty comes from the
// OTEL_EXPORTER_OTLP_* variables, and by default is gRPC to
// http://localhost:4317. The struct may gain fields, so name them in literals.
type Config struct {
	Endpoint    string            // a URL; https means TLS
	Protocol    string            // "grpc", "http/protobuf" or "http/json"
	Headers     map[string]string // added to those of the environment
	Compression string            // "gzip" or "none"
	TLS         *tls.Config
}

// Send delivers traces over OTLP, and returns how many spans were accepted. The
// error is nil only if that is all of them.
//
// A slow receiver slows the reading. Each attempt may take as long as
// OTEL_EXPORTER_OTLP_TIMEOUT says, by default ten seconds. Outages and
// throttling are retried for a minute, but a receiver that has never answered
// for only about three seconds, or two timeouts.
func Send(ctx context.Context, config Config, traces iter.Seq2[*spans.Trace, error]) (accepted int, err error) {
	sender, err := deliver.Open(ctx, deliver.Config{
		Endpoint: config.Endpoint, Protocol: config.Protocol, Headers: config.Headers,
		Compression: config.Compression, TLS: config.TLS,
	}, deliver.Policy{})
	if err != nil {
		return 0, err
	}
	_, err = sender.SendAll(traces, deliver.Pace{})
	outcome := sender.Close()
	if lost := outcome.Rejected + outcome.Abandoned; lost > 0 {
		err = errors.Join(err, fmt.Errorf("%d spans were not delivered: %w", lost, outcome.Err))
	}
	return outcome.Accepted, err
}

// WriteJSON writes traces as OTLP/JSON, one export request on each line.
func WriteJSON(w io.Writer, traces iter.Seq2[*spans.Trace, error]) error {
	// One batch is written while the next is filled.
	var line []byte
	written := make(chan error, 1)
	written <- nil
	err := inBatches(traces, func(batch *otlp.Batch) error {
		if err := <-written; err != nil {
			written <- nil
			return err
		}
		go func() {
			line = batch.AppendJSON(line[:0])
			_, err := w.Write(line)
			written <- err
		}()
		return nil
	})
	return errors.Join(err, <-written)
}

// Export hands traces to an exporter of the SDK, and stops at its first error.
// It does not shut the exporter down.
func Export(ctx context.Context, to sdktrace.SpanExporter, traces iter.Seq2[*spans.Trace, error]) error {
	return inBatches(traces, func(batch *otlp.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return to.ExportSpans(ctx, batch.SDK())
	})
}

func inBatches(traces iter.Seq2[*spans.Trace, error], full func(*otlp.Batch) error) error {
	batcher := otlp.Batcher{Full: full}
	for t, err := range traces {
		if err != nil {
			return errors.Join(err, batcher.Flush())
		}
		if err := batcher.Add(t); err != nil {
			return err
		}
	}
	return batcher.Flush()
}
