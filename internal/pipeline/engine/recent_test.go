package engine

import "testing"

func TestRecentKeepsTheLastKeysAndForgetsOldOnes(t *testing.T) {
	var r recent
	for key := uint64(2); key < 3*generationKeys; key++ {
		if !r.add(key) || r.add(key) {
			t.Fatalf("%d is not new exactly once", key)
		}
		if key > generationKeys && !r.has(key-generationKeys+1) {
			t.Fatalf("at %d, one of the last keys is forgotten", key)
		}
	}
	if r.has(2) || !r.add(0) || r.add(0) {
		t.Error("an old key is kept, or 0 is not")
	}
}
