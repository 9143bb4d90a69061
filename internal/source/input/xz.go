package input

import (
	"bufio"
	"io"

	"github.com/ulikunitz/xz"
)

func openXZ(stored io.Reader) (io.ReadCloser, error) {
	content, err := xz.ReaderConfig{DictCap: maxWindow}.NewReader(bufio.NewReader(&xzEndChecker{Reader: stored}))
	return io.NopCloser(content), err
}

// An xzEndChecker fails at the end of a file that lacks the footer of xz. The library takes a file that is cut
// between two blocks for a whole one.
type xzEndChecker struct {
	io.Reader
	last [2]byte // not counting zeros, with which a file may be padded
}

func (c *xzEndChecker) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for _, b := range p[:n] {
		if b != 0 {
			c.last = [2]byte{c.last[1], b}
		}
	}
	if err == io.EOF && string(c.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
