package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A Store is a state file that this process alone may use.
type Store struct {
	path string
	lock *flock.Flock
}

// Open locks the state at path, which need not exist. The lock is on a file
// beside it, because saving replaces the state's own, and it ends with the
// process, however that ends.
func Open(path string) (*Store, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the state %s is not a regular file", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("the state's folder: %w", err)
	}
	s := &Store{path: path, lock: flock.New(path + ".lock")}
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("the state's lock: %w", err)
	case !locked:
		return nil, fmt.Errorf("the state %s is in use by another process", path)
	}
	return s, nil
}

// Load returns nil if nothing was ever saved. It moves a damaged file aside, and
// then returns an error that is [ErrDamaged].
func (s *Store) Load() (*State, error) {
	text, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	saved, err := decode(text)
	if errors.Is(err, ErrDamaged) {
		aside := s.path + ".damaged"
		if err := os.Rename(s.path, aside); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("the state, now at %s, is %w", aside, err)
	} else if err != nil {
		return nil, fmt.Errorf("the state %s: %w", s.path, err)
	}
	return &saved, nil
}

// Save replaces the file in one step. The temporary file has a fixed name, so
// that a killed process leaves no litter. The folder is not synced: after a
// power cut, an earlier state only means that more is sent again.
func (s *Store) Save(state State) error {
	text, err := state.encode()
	if err != nil {
		return err
	}
	temp, err := os.OpenFile(s.path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = temp.Write(text)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), s.path)
}

// Close releases the lock.
func (s *Store) Close() { _ = s.lock.Close() }
