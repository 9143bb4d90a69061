package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/output"
	"github.com/klog2otel/klog2otel/internal/render/term"
)

func outputFlag(byDefault string) cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, DefaultText: byDefault,
		Usage: "write to `FILE`"}
}

// A destination is standard output, or the file that --output names.
type destination struct {
	io.Writer
	file *output.File // nil for standard output
}

// openOutput refuses to overwrite one of the logs being read. The caller defers discard, and ends with finish.
func openOutput(c *cli.Context, r *reading) (*destination, error) {
	path := c.String("output")
	if path == "" || path == "-" {
		if file, ok := c.App.Writer.(*os.File); ok && term.IsTerminal(file) {
			r.progress.terminal = nil // the bar would be drawn into the data
		}
		return &destination{Writer: c.App.Writer}, nil
	}
	if target, err := os.Stat(path); err == nil && r.Holds(target) {
		return nil, flagError("output", fmt.Errorf("%s is among the logs being read", path))
	}
	file, err := output.Create(path)
	return &destination{file, file}, err
}

// finish takes the command's error, and returns it together with any from putting the file in place.
func (d *destination) finish(ctx context.Context, failure error) error {
	_, wrongUsage := errors.AsType[usageError](failure)
	switch {
	case d.file == nil:
		return failure
	case failure == nil:
		return d.file.Commit()
	case ctx.Err() != nil || wrongUsage:
		return failure
	}
	return errors.Join(failure, d.file.CommitPartial())
}

func (d *destination) discard() {
	if d.file != nil {
		d.file.Discard()
	}
}
