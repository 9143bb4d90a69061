package input

import (
	"bufio"
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text opens one of the set's files as UTF-8. Errors name the file.
func (s *Set) Text(f File) (io.ReadCloser, error) {
	stored, err := f.open()
	if err != nil {
		return nil, pathError(f.Path, err)
	}
	content, err := Decompress(f.Path, &countingReader{stored, &s.Done})
	if err != nil {
		_ = stored.Close()
		return nil, pathError(f.Path, err)
	}
	text := transform.NewReader(bufio.NewReaderSize(content, 64<<10), unicode.BOMOverride(transform.Nop))
	return &textFile{f.Path, text, content, stored}, nil
}

// A textFile names its path in its errors.
type textFile struct {
	path            string
	text            io.Reader
	content, stored io.Closer
}

func (t *textFile) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
		err = pathError(t.path, err)
	}
	return n, err
}

func (t *textFile) Close() error { return errors.Join(t.content.Close(), t.stored.Close()) }

// A countingReader adds what it reads to a total, for the progress bar.
type countingReader struct {
	io.Reader
	total *atomic.Int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}
