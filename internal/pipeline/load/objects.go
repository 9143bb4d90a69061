package load

import (
	"context"

	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/source/input"
)

// Objects feeds each stream of a log of JSON objects to a scanner of its own,
// and returns why files could not be read.
func Objects(ctx context.Context, set *input.Set, newScanner func() *unwrap.ObjectScanner) (problems []error) {
	for _, stream := range set.Streams {
		scanner := newScanner()
		for _, file := range stream {
			scanner.NextFile(file.Path)
			if err := readAhead(ctx, set, file, func(chunk []byte) { _, _ = scanner.Write(chunk) }); err != nil {
				problems = append(problems, err)
			}
		}
		scanner.Close()
	}
	return problems
}
