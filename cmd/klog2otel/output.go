package main

import (
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/render/term"
)

func outputFlag(byDefault string) cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, DefaultText: byDefault, Usage: "write to `FILE`"}
}

// An output is standard output, or a file that is created on the first write,
// so that a mistyped LOG leaves an earlier result alone.
type output struct {
	reading *reading
	path    string
	w       io.Writer
	file    *os.File
	failed  bool // to create it
}

// openOutput refuses to overwrite one of the logs being read.
func openOutput(c *cli.Context, r *reading) (*output, error) {
	path := c.String("output")
	if path == "" || path == "-" {
		if file, ok := c.App.Writer.(*os.File); ok && term.IsTerminal(file) {
			r.progress.terminal = nil // the bar would be drawn into the data
		}
		return &output{w: c.App.Writer}, nil
	}
	if target, err := os.Stat(path); err == nil && r.set.Holds(target) {
		return nil, flagError("output", fmt.Errorf("%s is among the logs being read", path))
	}
	return &output{reading: r, path: path}, nil
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.w == nil {
		if o.file, err = os.Create(o.path); err != nil {
			o.failed = true
			return 0, err
		}
		o.w = o.file
	}
	return o.w.Write(p)
}

func (o *output) Close() error {
	if o.w == nil && !o.failed && o.reading.read > 0 { // the filters matched nothing: the result is empty
		if _, err := o.Write(nil); err != nil {
			return err
		}
	}
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}
