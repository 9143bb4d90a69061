// Package state is the file in which a follower records how much of its logs the
// receiver has acknowledged. Every later release must be able to open it.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Version rises when an older release would misread the file. A field that it
// may ignore needs no new version.
const Version = 1

// A State is a follower's place in all its logs.
type State struct {
	Logs []Log `json:"logs"`
}

// A Log is a file and its rotated files, oldest first.
type Log struct {
	// Name is the path without its rotation's suffix and with no link in it.
	Name string `json:"name"`

	// Pattern is the argument that led to the log, and Match what it matched.
	Pattern string `json:"pattern"`
	Match   string `json:"match"`

	Files []File `json:"files"`
}

// A File is known by its Mark. Offsets count uncompressed bytes.
type File struct {
	Path string `json:"path"` // where it was last seen, for people
	Mark

	// Acknowledged is where reading begins again.
	Acknowledged int64 `json:"acknowledged"`

	// Sent, if it is further, is where sending begins again. The lines between
	// are read only for the sake of later ones that they were joined with.
	Sent int64 `json:"sent,omitempty"`
	// Finished says that the log has gone on in a later file.
	Finished bool `json:"finished"`
}

// A Mark identifies the first Length bytes of a file. Sum is the XXH64 of at
// most [HeadBytes] from their beginning, followed by at most [TailBytes] from
// their end.
type Mark struct {
	Length int64 `json:"length"`
	Sum    Sum   `json:"xxh64"`
}

// These are part of the format.
const (
	HeadBytes = 1 << 20
	TailBytes = 4 << 10
)

// A Sum is written in hexadecimal, since many JSON tools round large numbers.
type Sum uint64

// MarshalText implements [encoding.TextMarshaler].
func (s Sum) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", uint64(s)), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Sum) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*s = Sum(n)
	return err
}

// Equal reports whether both would be written the same.
func (s State) Equal(other State) bool {
	return slices.EqualFunc(s.Logs, other.Logs, func(a, b Log) bool {
		return a.Name == b.Name && a.Pattern == b.Pattern && a.Match == b.Match && slices.Equal(a.Files, b.Files)
	})
}

// ErrDamaged says that a file holds no state of any version.
var ErrDamaged = errors.New("damaged")

type header struct {
	Version int `json:"version"`
}

func (s State) encode() ([]byte, error) {
	s.Logs = append([]Log{}, s.Logs...) // [] and not null
	text, err := json.MarshalIndent(struct {
		header
		State
	}{header{Version}, s}, "", "  ")
	return append(text, '\n'), err
}

func decode(text []byte) (s State, err error) {
	var h header
	switch err := json.Unmarshal(text, &h); {
	case err != nil:
		return s, fmt.Errorf("%w: %w", ErrDamaged, err)
	case h.Version < 1:
		return s, fmt.Errorf("%w: it has no version", ErrDamaged)
	case h.Version > Version:
		return s, fmt.Errorf("its format is version %d, and this release knows only version %d: "+
			"upgrade, or remove the file to read the logs again", h.Version, Version)
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return State{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	for _, log := range s.Logs {
		for _, f := range log.Files {
			if f.Length < 1 || f.Acknowledged < 0 || f.Acknowledged > f.Length {
				return State{}, fmt.Errorf("%w: the offsets of %q are impossible", ErrDamaged, f.Path)
			}
		}
	}
	return s, nil
}
