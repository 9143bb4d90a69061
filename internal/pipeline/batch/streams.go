package batch

import (
	"context"
	"io"
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/source/input"
)

const (
	// Text is read in large chunks, since each wakes a goroutine, and parsed in
	// small ones, since evidence takes several times the memory of its text.
	readBytes  = 512 << 10
	parseBytes = 128 << 10
	// ahead is how many chunks one stage may be ahead of the next.
	ahead = 2
	// A stream is passed on in runs of at least this many items. So one that has
	// few, like most logs in a bundle, is read to its end and closed at once.
	leastRun = 64
)

// A stream is one log on its way through reading, parsing and building, each of
// which has a goroutine.
type stream struct {
	set    *input.Set
	files  input.Stream
	number int
	// share divides the sizes of chunks, where many streams are open at once.
	share int

	runs chan run
	next []evidence.Item // of the run being merged
	// hasAudit and hasEtcd say what it has held so far.
	hasAudit, hasEtcd bool
}

// A run is some of a stream's evidence, or why a file could not be read.
type run struct {
	drafts []engine.Draft
	items  []evidence.Item
	err    error
}

func (s *stream) parse(ctx context.Context, options engine.Options) {
	options.Process = s.files[0].Process
	var drafts []engine.Draft
	parser := engine.NewParser(s.number, options, func(d engine.Draft) { drafts = append(drafts, d) })
	unbuilt := make(chan run, ahead)
	defer close(unbuilt)
	go s.build(ctx, parser, unbuilt)
	pass := func(least int, err error) {
		if len(drafts) >= least || err != nil {
			send(ctx, unbuilt, run{drafts: drafts, err: err})
			drafts = make([]engine.Draft, 0, len(drafts))
		}
	}
	for _, file := range s.files {
		parser.NextFile(file.Path)
		err := s.readAhead(ctx, file, func(chunk []byte) {
			for part := range slices.Chunk(chunk, parseBytes/s.share) {
				_, _ = parser.Write(part)
				pass(leastRun, nil)
			}
		})
		if err != nil {
			_, _ = parser.Write([]byte("\n")) // or its cut line would run into the next file
		}
		pass(leastRun, err)
	}
	parser.Close()
	pass(1, nil)
}

func (s *stream) build(ctx context.Context, parser *engine.Parser, unbuilt <-chan run) {
	defer close(s.runs)
	for r := range unbuilt {
		r.items = make([]evidence.Item, len(r.drafts))
		for i, draft := range r.drafts {
			r.items[i] = parser.Build(draft)
		}
		r.drafts = nil
		send(ctx, s.runs, r)
	}
}

// readAhead reads and decompresses a file on a goroutine of its own.
func (s *stream) readAhead(ctx context.Context, file input.File, use func(chunk []byte)) error {
	text, err := s.set.Text(file)
	if err != nil {
		return err
	}
	full, spare := make(chan []byte, ahead), make(chan []byte, ahead+2)
	var readErr error
	go func() {
		defer close(full)
		defer text.Close()
		for size := readBytes / s.share; readErr == nil; {
			var chunk []byte
			select {
			case chunk = <-spare:
			default:
				chunk = make([]byte, size)
			}
			var n int
			if n, readErr = io.ReadFull(text, chunk[:size]); !send(ctx, full, chunk[:n]) {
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

func send[T run | []byte](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receive[T run | []byte](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok
}
