package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/pipeline/follow"
	"github.com/klog2otel/klog2otel/internal/source/input"
)

// addFollowedPaths sorts the arguments into patterns and pipes.
func addFollowedPaths(c *cli.Context, config *follow.Config) error {
	paths := c.Args().Slice()
	if len(paths) == 0 && config.Feed == nil {
		if !isPiped(c) {
			return usage("give a PATH or --cluster, or pipe a log in")
		}
		paths = []string{input.Stdin}
	}
	for _, given := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		switch info, err := os.Stat(given); {
		case given == input.Stdin:
			config.Pipes = append(config.Pipes, follow.Pipe{Name: "standard input",
				Open: func() (io.ReadCloser, error) { return io.NopCloser(c.App.Reader), nil }})
		case err == nil && info.IsDir():
			return usage(fmt.Sprintf("%s is a folder: give a file, or a glob in quotes such as '%s'", given,
				filepath.Join(given, "*.log")))
		case input.IsArchive(given):
			return usage(given + " is an archive, which does not grow: use replay")
		case err == nil && !info.Mode().IsRegular():
			config.Pipes = append(config.Pipes,
				follow.Pipe{Name: given, Open: func() (io.ReadCloser, error) { return os.Open(given) }})
		default:
			// Unlike filepath.Match, this reads the whole pattern before it answers.
			if _, syntax := path.Match(filepath.ToSlash(given), ""); given == "" || err != nil && syntax != nil {
				return usage(fmt.Sprintf("%q is neither a file nor a glob", given))
			}
			pattern, err := filepath.Abs(given)
			if err != nil {
				return err
			}
			config.Patterns = append(config.Patterns, pattern)
		}
	}
	if len(config.Patterns) == 0 && config.Feed == nil && config.FromEnd {
		return flagError("from", errors.New("a pipe has no end to begin at"))
	}
	return checkStatePath(c.String("state"), config.Patterns)
}

// checkStatePath keeps a log from being set aside as a damaged state, and the
// state from being read as a log.
func checkStatePath(given string, patterns []string) error {
	if given == "" {
		return nil
	}
	if len(patterns) == 0 {
		return flagError("state",
			errors.New("a pipe or a cluster's log cannot be read again, so it has no place to record"))
	}
	statePath, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		if matched, _ := filepath.Match(pattern, statePath); matched {
			return flagError("state", fmt.Errorf("%s is among the logs to follow", given))
		}
	}
	return nil
}
