package unwrap

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A finder returns an offset inside the first thing of interest in text, or -1.
type finder func(text []byte) int

// Phrases are found together in one pass. Prose has no rare byte to search for,
// but a long phrase cannot lie between two samples of the text that are close
// enough, so only the samples are looked at.
type Phrases struct {
	list        []string
	mayBeInside [1 << slotBits]uint8 // 0 or 1, by a sample's slot
}

const (
	sampleBytes = 8
	stride      = 13
	slotBits    = 15
)

func slot(sample []byte) uint64 {
	return binary.LittleEndian.Uint64(sample) * 0x9E3779B97F4A7C15 >> (64 - slotBits)
}

// NewPhrases takes phrases of at least 20 bytes, which always hold a sample.
func NewPhrases(list ...string) *Phrases {
	p := &Phrases{list: list}
	for _, phrase := range list {
		for i := range stride {
			p.mayBeInside[slot([]byte(phrase[i:]))] = 1
		}
	}
	return p
}

func (p *Phrases) find(text []byte) int {
	for at := p.skip(text, 0); at <= len(text)-sampleBytes; at = p.skip(text, at+stride) {
		if p.mayBeInside[slot(text[at:])] != 0 && p.beginsNear(text, at) {
			return at
		}
	}
	return -1
}

// skip passes four samples at a time, for as long as none may be inside a phrase.
func (p *Phrases) skip(text []byte, at int) int {
	for table := &p.mayBeInside; at <= len(text)-4*stride; at += 4 * stride {
		w := (*[4 * stride]byte)(text[at : at+4*stride])
		if table[slot(w[:])]|table[slot(w[stride:])]|table[slot(w[2*stride:])]|table[slot(w[3*stride:])] != 0 {
			break
		}
	}
	return at
}

// beginsNear reports whether a phrase begins within the stride that ends at at.
func (p *Phrases) beginsNear(text []byte, at int) bool {
	return slices.ContainsFunc(p.list, func(phrase string) bool {
		return bytes.Contains(text[max(0, at-stride+1):min(len(text), at+len(phrase))], []byte(phrase))
	})
}

// findMarker looks for "Trace[", where grep may have ended a colour before the
// bracket.
func findMarker(text []byte) int {
	for from := 0; ; from++ {
		i := bytes.IndexByte(text[from:], '[')
		if i < 0 {
			return -1
		}
		from += i
		if bytes.HasSuffix(bytes.TrimSuffix(text[:from], []byte("\x1b")), []byte("Trace")) {
			return from
		}
	}
}
