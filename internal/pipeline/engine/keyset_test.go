package engine

import (
	"math/rand/v2"
	"testing"
)

func TestKeySetForgetsOldKeysOnlyIfItDoesNotSpill(t *testing.T) {
	const keys = 4 * generationKeys
	at := func(key uint64) seconds { return seconds{int64(1 + key/1000), int64(1 + key/1000)} }
	for _, spills := range []bool{false, true} {
		s := keySet{spills: spills}
		for key := uint64(2); key < keys; key++ {
			if !s.add(key, at(key)) || s.add(key, at(key)) {
				t.Fatalf("%d is not new exactly once", key)
			}
			if old := key - generationKeys + 1; key > generationKeys && !s.has(old, at(old)) {
				t.Fatalf("at %d, one of the last keys is forgotten", key)
			}
		}
		for key := uint64(2); key < generationKeys; key += 97 {
			if s.has(key, at(key)) != spills || s.has(key+keys, at(key)) {
				t.Fatalf("spilling is %v, and the old key %d or a new one is answered wrongly", spills, key)
			}
		}
		if spills && s.onDisk[0].filter != nil {
			t.Error("keys in order of time take memory for a filter")
		}
		if !s.add(0, at(0)) || s.add(0, at(0)) || s.err != nil {
			t.Errorf("0 is not a key (%v)", s.err)
		}
		s.removeFile()
	}
}

func TestKeysOfOneSecondAreSeldomReadFromDisk(t *testing.T) {
	const keys = 4 * generationKeys
	s, at := keySet{spills: true}, seconds{1, 1}
	defer s.removeFile()
	random := rand.New(rand.NewPCG(1, 2))
	added := make([]uint64, keys)
	for i := range added {
		added[i] = random.Uint64()
		s.add(added[i], at)
	}
	reads := 0
	for i := 0; i < keys; i += 40 {
		other := random.Uint64()
		if !s.has(added[i], at) || s.has(other, at) {
			t.Fatalf("key %d or a new one is answered wrongly", i)
		}
		if !s.onDisk[0].filter.rulesOut(other) {
			reads++
		}
	}
	if asked := keys / 40; reads > asked/25 {
		t.Errorf("%d of %d new keys would be read from disk", reads, asked)
	}
}
