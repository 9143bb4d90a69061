// Package load converts a set of inputs as fast as the machine allows. Reading,
// parsing, building and joining run side by side, and so do several streams, yet the
// traces come out in the same order every time.
package load

import (
	"context"
	"io"
	"runtime"
	"slices"

	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/source/input"
)

const (
	// Text is read in large chunks, since each wakes a goroutine, and parsed in
	// small ones, since blocks take several times the memory of their text.
	readBytes  = 512 << 10
	parseBytes = 128 << 10

	// ahead is how many chunks one stage may be ahead of the next.
	ahead = 2

	maxStreamsAtOnce = 4
)

// A parsed is what one chunk of a stream held, or why a file could not be read.
type parsed struct {
	findings []engine.Finding
	err      error
}

// Run feeds the engine with every stream of the set, and closes it. The engine's
// callbacks run on the caller's goroutine. Run returns why files could not be
// read, and returns early when ctx is done.
func Run(ctx context.Context, set *input.Set, options engine.Options, e *engine.Engine) (problems []error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	streams := make(chan chan parsed, min(runtime.GOMAXPROCS(0), maxStreamsAtOnce)-1)
	go func() {
		defer close(streams)
		for _, stream := range set.Streams {
			results := make(chan parsed, ahead)
			if !send(ctx, streams, results) {
				return
			}
			go parse(ctx, set, stream, options, results)
		}
	}()

	for results := range streams {
		linker := e.NewLinker()
		for result, ok := receive(ctx, results); ok; result, ok = receive(ctx, results) {
			for _, finding := range result.findings {
				linker.Take(finding)
			}
			if result.err != nil {
				problems = append(problems, result.err)
			}
		}
		if ctx.Err() != nil {
			return problems
		}
		linker.Close()
	}
	e.Close()
	return problems
}

func parse(ctx context.Context, set *input.Set, stream input.Stream, options engine.Options, results chan<- parsed) {
	var findings []engine.Finding
	parser := engine.NewParser(options, func(f engine.Finding) { findings = append(findings, f) })
	unbuilt := make(chan parsed, ahead)
	defer close(unbuilt)
	go build(ctx, parser, unbuilt, results)
	pass := func(err error) {
		if len(findings) > 0 || err != nil {
			send(ctx, unbuilt, parsed{findings, err})
			findings = make([]engine.Finding, 0, len(findings))
		}
	}
	for _, file := range stream {
		parser.NextFile(file.Path)
		err := readAhead(ctx, set, file, func(chunk []byte) {
			for part := range slices.Chunk(chunk, parseBytes) {
				_, _ = parser.Write(part)
				pass(nil)
			}
		})
		if err != nil {
			_, _ = parser.Write([]byte("\n")) // or its cut line would run into the next file
		}
		pass(err)
	}
	parser.Close()
	pass(nil)
}

func build(ctx context.Context, parser *engine.Parser, unbuilt <-chan parsed, results chan<- parsed) {
	defer close(results)
	for result := range unbuilt {
		for i, finding := range result.findings {
			result.findings[i] = parser.Build(finding)
		}
		send(ctx, results, result)
	}
}

// readAhead reads and decompresses a file on a goroutine of its own.
func readAhead(ctx context.Context, set *input.Set, file input.File, use func(chunk []byte)) error {
	text, err := set.Text(file)
	if err != nil {
		return err
	}
	full, spare := make(chan []byte, ahead), make(chan []byte, ahead+2)
	var readErr error
	go func() {
		defer close(full)
		defer text.Close()
		for readErr == nil {
			var chunk []byte
			select {
			case chunk = <-spare:
			default:
				chunk = make([]byte, readBytes)
			}
			var n int
			if n, readErr = io.ReadFull(text, chunk[:readBytes]); !send(ctx, full, chunk[:n]) {
				return
			}
		}
	}()
	for chunk, ok := receive(ctx, full); ok; chunk, ok = receive(ctx, full) {
		use(chunk)
		spare <- chunk
	}
	// The file's own errors come wrapped, so these two are only ReadFull's.
	if ctx.Err() != nil || readErr == io.EOF || readErr == io.ErrUnexpectedEOF {
		return nil
	}
	return readErr
}

func send[T chan parsed | parsed | []byte](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receive[T parsed | []byte](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok
}
