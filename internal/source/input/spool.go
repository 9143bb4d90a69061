package input

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// maxSpool bounds the temporary files together.
const maxSpool = 64 << 30

// spool copies r to a temporary file, and returns what arrived even on error.
func (s *Set) spool(r io.Reader) (*io.SectionReader, error) {
	file, err := os.CreateTemp("", "klog2otel-")
	if err != nil {
		return io.NewSectionReader(strings.NewReader(""), 0, 0), err
	}
	// Unix lets an open file be removed at once, so that not even a killed program leaves it behind.
	removed := os.Remove(file.Name()) == nil
	s.cleanup = append(s.cleanup, func() {
		if _ = file.Close(); !removed {
			_ = os.Remove(file.Name())
		}
	})
	size, err := io.Copy(file, io.LimitReader(r, maxSpool-s.spooled))
	if s.spooled += size; s.spooled == maxSpool {
		err = fmt.Errorf("refused: the inputs need more than %d GiB of temporary space; unpack it first", maxSpool>>30)
	}
	return io.NewSectionReader(file, 0, size), err
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// sectionFile returns a File that can be opened any number of times.
func sectionFile(path string, content *io.SectionReader) File {
	return File{Path: path, size: content.Size(), open: func() (io.ReadCloser, error) {
		return section{io.NewSectionReader(content, 0, content.Size())}, nil
	}}
}
