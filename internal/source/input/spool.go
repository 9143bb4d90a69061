package input

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/klog2otel/klog2otel/internal/source"
)

// maxSpool bounds the temporary files together, so that a decompression bomb cannot fill the disk.
const maxSpool = 64 << 30

// Spool stores r until the set is closed, and returns what arrived even on error. Several goroutines may call it.
// The file is not part of the set until it is given to Add.
func (s *Set) Spool(path string, r io.Reader) (File, error) {
	content, err := s.spool(r)
	return sectionFile(path, content), err
}

// Empty returns a file for [Set.Add] that stands for a process which logged nothing.
func Empty(path string, process source.Process) File {
	file := sectionFile(path, io.NewSectionReader(strings.NewReader(""), 0, 0))
	file.Process = process
	return file
}

// Add adds a log that came from no path. It has at least one file.
func (s *Set) Add(log Stream) {
	s.Streams = append(s.Streams, log)
	for _, f := range log {
		s.Size += f.size
	}
}

// spool copies r to a temporary file, and returns what arrived even on error.
func (s *Set) spool(r io.Reader) (*io.SectionReader, error) {
	file, err := s.tempFile()
	if err != nil {
		return io.NewSectionReader(strings.NewReader(""), 0, 0), err
	}
	size, err := io.Copy(file, io.LimitReader(r, maxSpool-s.spooled.Load()))
	if s.spooled.Add(size) >= maxSpool {
		err = fmt.Errorf("refused: the inputs need more than %d GiB of temporary space; unpack it first", maxSpool>>30)
	}
	return io.NewSectionReader(file, 0, size), err
}

func (s *Set) tempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "klog2otel-")
	if err != nil {
		return nil, err
	}
	// Unix lets an open file be removed at once, so that not even a killed program leaves it behind.
	removed := os.Remove(file.Name()) == nil
	s.spooling.Lock()
	defer s.spooling.Unlock()
	s.cleanup = append(s.cleanup, func() {
		_ = file.Close()
		if !removed {
			_ = os.Remove(file.Name())
		}
	})
	return file, nil
}

// copyOnFirstReading lets a pipe be opened again. The first reading does not wait
// for the copy, so it can be interrupted, and only a later one fails if the copy has.
func (s *Set) copyOnFirstReading(open func() (io.ReadCloser, error)) func() (io.ReadCloser, error) {
	c := &pipeCopy{}
	c.file, c.err = s.tempFile()
	return func() (io.ReadCloser, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case c.ReadCloser == nil:
			pipe, err := open()
			if err != nil {
				return nil, err
			}
			c.ReadCloser = pipe
			return c, nil
		case c.err != nil:
			return nil, fmt.Errorf("it has to be read twice, and could not be copied: %w", c.err)
		}
		return section{io.NewSectionReader(c.file, 0, c.size)}, nil
	}
}

// A pipeCopy writes what is read from a pipe to a file.
type pipeCopy struct {
	io.ReadCloser

	mu   sync.Mutex // an interrupted reading may still be under way when the next begins
	file *os.File
	size int64
	err  error
}

func (c *pipeCopy) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += int64(n)
	if c.size > maxSpool {
		c.err = fmt.Errorf("it is over %d GiB", maxSpool>>30)
	}
	if c.err == nil {
		_, c.err = c.file.Write(p[:n])
	}
	return n, err
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// sectionFile returns a File that can be opened any number of times.
func sectionFile(path string, content *io.SectionReader) File {
	return File{Path: path, size: content.Size(), open: func() (io.ReadCloser, error) {
		return section{io.NewSectionReader(content, 0, content.Size())}, nil
	}}
}
